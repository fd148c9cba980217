//! The short flags that name a pooling, such as `--max 3`. Several are applied one after another.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use wgpu_pooling::{Border, Divisor, Indices, Padding, Pool, Reduce, Scalar, Window};

use crate::options::{Sizes, per_axis, scalar};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain(Reduce),
    Argmax,
    /// One extreme and then the other, at a stride of 1 that keeps the size.
    Both([Reduce; 2]),
}

const FLAGS: [(&str, Kind, &str); 8] = [
    (
        "max",
        Kind::Plain(Reduce::Max),
        "The largest value in each window. A window is 3, 3x5 for height and width, or global. Several of these flags are applied in their order",
    ),
    ("min", Kind::Plain(Reduce::Min), "The smallest value in each window"),
    ("avg", Kind::Plain(Reduce::Avg), "The mean of each window"),
    (
        "median",
        Kind::Plain(Reduce::Median),
        "The middle value of each window, which removes specks and keeps edges",
    ),
    (
        "mode",
        Kind::Plain(Reduce::Mode),
        "The most frequent value in each window, for labels. A colour counts as a whole",
    ),
    (
        "argmax",
        Kind::Argmax,
        "Each window's largest value, and where it was. `image` draws it there, on black",
    ),
    (
        "open",
        Kind::Both([Reduce::Min, Reduce::Max]),
        "A minimum and then a maximum, which removes bright specks and keeps the size",
    ),
    (
        "close",
        Kind::Both([Reduce::Max, Reduce::Min]),
        "A maximum and then a minimum, which fills dark holes and keeps the size",
    ),
];

/// The flags that were given, in their order. clap's derived parsers keep no order between flags.
struct Given(Vec<(Kind, Window)>);

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        let flag = |(name, _, help): (&'static str, Kind, &'static str)| {
            Arg::new(name)
                .long(name)
                .help(help)
                .value_name("WINDOW")
                .value_parser(window)
                .action(ArgAction::Append)
        };
        command.args(FLAGS.map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut steps = Vec::new();
        for (name, kind, _) in FLAGS {
            let windows = matches.get_many::<Window>(name).into_iter().flatten();
            let places = matches.indices_of(name).into_iter().flatten();
            steps.extend(places.zip(windows).map(|(place, window)| (place, (kind, window.clone()))));
        }
        steps.sort_by_key(|(place, _)| *place);
        Ok(Self(steps.into_iter().map(|(_, step)| step).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

#[derive(Args)]
pub struct Steps {
    #[command(flatten)]
    given: Given,
    /// How far the window moves: 2, or 2x3 for height and width. The default is the window.
    #[arg(long)]
    stride: Option<Sizes<u32>>,
    /// A margin, which is left out of each window unless --border fills it: 1, 1x2, same, sameLower or valid.
    #[arg(long, value_parser = padding)]
    padding: Option<Padding>,
    /// What fills the padding: edge, reflect, symmetric or a number. With it, the padding is "same" by default.
    #[arg(long, value_parser = border, allow_negative_numbers = true, conflicts_with_all = ["argmax", "indices_out"])]
    border: Option<Border>,
    /// A value that is left out of each window, in each channel by itself. The default is a TIFF's own.
    #[arg(long, value_name = "VALUE", value_parser = scalar, allow_hyphen_values = true)]
    pub nodata: Option<Scalar>,
    /// The distance between the window's taps.
    #[arg(long)]
    dilation: Option<Sizes<u32>>,
    /// What an average divides by: valid, padded, full or a number.
    #[arg(long, value_parser = divisor)]
    divisor: Option<Divisor>,
}

impl Steps {
    pub const NEEDED: &str =
        "say how to pool, with --max, --min, --avg, --median, --mode, --argmax, --open or --close";

    pub fn given(&self) -> &[(Kind, Window)] {
        &self.given.0
    }

    pub fn has(&self, reduce: Reduce) -> bool {
        self.given().iter().any(|(kind, _)| *kind == Kind::Plain(reduce))
    }

    /// Whether any flag here was given.
    pub fn is_given(&self) -> bool {
        self.has_windows() || self.nodata.is_some()
    }

    /// Whether any flag was given that names a window or says something of one.
    pub fn has_windows(&self) -> bool {
        let Self { given, stride, padding, border, nodata: _, dilation, divisor } = self;
        let options =
            [stride.is_some(), padding.is_some(), border.is_some(), dilation.is_some(), divisor.is_some()];
        !given.0.is_empty() || options.contains(&true)
    }

    /// Refuses the flags that no step would use. An average may also be made for another purpose.
    pub fn check(&self, also_averages: bool) -> Result<()> {
        ensure!(!self.given().is_empty(), Self::NEEDED);
        ensure!(also_averages || self.has(Reduce::Avg) || self.divisor.is_none(), "--divisor is for --avg");
        let moves = self.given().iter().any(|(kind, _)| !matches!(kind, Kind::Both(_)));
        ensure!(
            moves || (self.stride.is_none() && self.padding.is_none()),
            "--open and --close keep the size, so they take no --stride or --padding"
        );
        Ok(())
    }

    /// Each pooling in turn.
    pub fn pools(&self) -> Vec<Pool> {
        let pools = |(kind, window): &(Kind, Window)| match *kind {
            Kind::Plain(reduce) => vec![self.pool(reduce, window)],
            Kind::Argmax => vec![self.pool(Reduce::Max, window).indices(Indices::Plane)],
            // The second window mirrors the first, so that an even one doesn't shift the picture.
            Kind::Both(reductions) => {
                let pool = |(reduce, padding)| self.pool(reduce, window).stride(1).padding(padding);
                reductions.into_iter().zip([Padding::SameLower, Padding::Same]).map(pool).collect()
            }
        };
        self.given().iter().flat_map(pools).collect()
    }

    pub fn pool(&self, reduce: Reduce, window: &Window) -> Pool {
        let pool = Pool::new(reduce, window.clone());
        let pool = self.stride.clone().map(per_axis).into_iter().fold(pool, Pool::stride);
        let pool = self.dilation.clone().map(per_axis).into_iter().fold(pool, Pool::dilation);
        // A border with no padding to fill would do nothing.
        let is_sliding = matches!(window, Window::Sliding(_));
        let padding = self.padding.clone().or((self.border.is_some() && is_sliding).then_some(Padding::Same));
        let pool = padding.into_iter().fold(pool, Pool::padding);
        let pool = self.border.into_iter().fold(pool, Pool::border);
        let pool = self.nodata.into_iter().fold(pool, Pool::nodata);
        self.divisor.filter(|_| reduce == Reduce::Avg).into_iter().fold(pool, Pool::divisor)
    }
}

fn window(text: &str) -> Result<Window> {
    Ok(if text == "global" { Window::Global } else { per_axis(Sizes::from_str(text)?).into() })
}

fn padding(text: &str) -> Result<Padding> {
    Ok(match text {
        "same" => Padding::Same,
        "sameLower" => Padding::SameLower,
        "valid" => Padding::Valid,
        sizes => {
            per_axis(sizes.parse().context("expected a number, HEIGHTxWIDTH, same, sameLower or valid")?)
                .into()
        }
    })
}

fn border(text: &str) -> Result<Border> {
    Ok(match text {
        "edge" => Border::Edge,
        "reflect" => Border::Reflect,
        "symmetric" => Border::Symmetric,
        number => {
            Border::Constant(scalar(number).ok().context("expected edge, reflect, symmetric or a number")?)
        }
    })
}

fn divisor(text: &str) -> Result<Divisor> {
    Ok(match text {
        "valid" => Divisor::Valid,
        "padded" => Divisor::Padded,
        "full" => Divisor::Full,
        number => Divisor::Fixed(number.parse().context("expected valid, padded, full or a number")?),
    })
}
