//! The short flags that name a pooling, such as `--max 3`. Several are applied one after another.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use wgpu_pooling::{Border, Divisor, Footprint, Indices, Padding, Pool, Reduce, Scalar, Window};

use crate::options::{Sizes, per_axis, scalar};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain(Reduce),
    Argmax,
}

const FLAGS: [(&str, Kind, &str); 13] = [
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
    ("std", Kind::Plain(Reduce::Std), "The standard deviation of each window"),
    ("var", Kind::Plain(Reduce::Var), "The variance of each window"),
    (
        "argmax",
        Kind::Argmax,
        "Each window's largest value, and where it was. `image` draws it there, on black",
    ),
    (
        "open",
        Kind::Plain(Reduce::Open),
        "A minimum and then a maximum, which removes bright specks. This and the next four keep the size",
    ),
    ("close", Kind::Plain(Reduce::Close), "A maximum and then a minimum, which fills dark holes"),
    ("gradient", Kind::Plain(Reduce::Gradient), "The maximum less the minimum, which outlines edges"),
    ("tophat", Kind::Plain(Reduce::Tophat), "The input less its opening, which leaves bright details"),
    ("blackhat", Kind::Plain(Reduce::Blackhat), "The closing less the input, which leaves dark details"),
];

/// The flags that were given, in their order. clap's derived parsers keep no order between flags.
#[derive(Clone)]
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
        let quantile = Arg::new("quantile")
            .long("quantile")
            .help("The value at a share from 0 to 1 of the way through each window's sorted values, as in --quantile 0.9 5")
            .value_names(["SHARE", "WINDOW"])
            .action(ArgAction::Append);
        command.args(FLAGS.map(flag)).arg(quantile)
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
        let quantiles = matches.get_occurrences::<String>("quantile").into_iter().flatten();
        for (place, values) in matches.indices_of("quantile").into_iter().flatten().step_by(2).zip(quantiles)
        {
            let step = quantile(&values.collect::<Vec<_>>());
            let invalid = |error| clap::Error::raw(ErrorKind::InvalidValue, format!("--quantile: {error:#}"));
            steps.push((place, step.map_err(invalid)?));
        }
        steps.sort_by_key(|(place, _)| *place);
        Ok(Self(steps.into_iter().map(|(_, step)| step).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

#[derive(Args, Clone)]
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
    #[arg(long, value_parser = border, allow_negative_numbers = true, conflicts_with = "argmax")]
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
    /// Which of a window's taps count: disc, diamond, cross, or rows of 0 and 1 such as '[[0,1,0],[1,1,1],[0,1,0]]'.
    #[arg(long, value_parser = footprint, conflicts_with = "argmax")]
    footprint: Option<Footprint>,
    /// What --std and --var take from the number of taps before they divide by it: 0, or 1 for a sample.
    #[arg(long)]
    ddof: Option<u32>,
    /// A window with fewer taps than this that aren't missing gives nodata, or else NaN.
    #[arg(long, value_name = "TAPS")]
    min_count: Option<u32>,
    /// Whether every step keeps the size.
    #[arg(skip)]
    pub are_filters: bool,
}

impl Steps {
    pub const NEEDED: &str = "say how to pool, with --max, --min, --avg, --median, --mode, --std, --quantile, --open or another step that --help lists";

    pub fn given(&self) -> &[(Kind, Window)] {
        &self.given.0
    }

    pub fn has(&self, reduce: Reduce) -> bool {
        self.reductions().any(|own| own == reduce)
    }

    /// Whether any step makes values that its input may not have, which labels can't be.
    pub fn makes_new_values(&self) -> bool {
        !self.reductions().all(Reduce::picks_a_tap)
    }

    fn reductions(&self) -> impl Iterator<Item = Reduce> {
        self.given()
            .iter()
            .map(|(kind, _)| if let Kind::Plain(reduce) = *kind { reduce } else { Reduce::Max })
    }

    /// Whether any flag here was given.
    pub fn is_given(&self) -> bool {
        self.has_windows() || self.nodata.is_some()
    }

    /// Whether any flag was given that names a window or says something of one.
    pub fn has_windows(&self) -> bool {
        let Self { given, stride, padding, border, dilation, divisor, footprint, ddof, min_count, .. } = self;
        let shapes =
            [stride.is_some(), padding.is_some(), border.is_some(), dilation.is_some(), footprint.is_some()];
        !given.0.is_empty() || shapes.contains(&true) || divisor.is_some() || ddof.or(*min_count).is_some()
    }

    /// Refuses the flags that no step would use. An average may also be made for another purpose.
    pub fn check(&self, also_averages: bool) -> Result<()> {
        ensure!(!self.given().is_empty(), Self::NEEDED);
        ensure!(also_averages || self.has(Reduce::Avg) || self.divisor.is_none(), "--divisor is for --avg");
        ensure!(
            self.has(Reduce::Std) || self.has(Reduce::Var) || self.ddof.is_none(),
            "--ddof is for --std and --var"
        );
        ensure!(
            !self.reductions().all(Reduce::is_morphology)
                || (self.stride.is_none() && self.padding.is_none() && self.min_count.is_none()),
            "--open, --close and their like keep the size, so they take no --stride, --padding or --min-count"
        );
        self.pools().map(drop)
    }

    /// Each pooling in turn.
    pub fn pools(&self) -> Result<Vec<Pool>> {
        let pool = |(kind, window): &(Kind, Window)| {
            let op = match *kind {
                Kind::Plain(reduce) => self.pool(reduce, window),
                Kind::Argmax => self.pool(Reduce::Max, window).indices(Indices::Plane),
            };
            Ok(if self.are_filters { op.as_filter()? } else { op })
        };
        self.given().iter().map(pool).collect()
    }

    pub fn pool(&self, reduce: Reduce, window: &Window) -> Pool {
        let pool = Pool::new(reduce, window.clone());
        let pool = self.dilation.clone().map(per_axis).into_iter().fold(pool, Pool::dilation);
        let pool = self.footprint.clone().into_iter().fold(pool, Pool::footprint);
        let pool = self.border.into_iter().fold(pool, Pool::border);
        let pool = self.nodata.into_iter().fold(pool, Pool::nodata);
        if reduce.is_morphology() {
            return pool;
        }
        let pool = self.stride.clone().map(per_axis).into_iter().fold(pool, Pool::stride);
        // A border with no padding to fill would do nothing.
        let needs_padding =
            self.border.is_some() && matches!(window, Window::Sliding(_)) && !self.are_filters;
        let padding = self.padding.clone().or(needs_padding.then_some(Padding::Same));
        let pool =
            self.min_count.into_iter().fold(padding.into_iter().fold(pool, Pool::padding), Pool::min_count);
        match reduce {
            Reduce::Avg => self.divisor.into_iter().fold(pool, Pool::divisor),
            Reduce::Std | Reduce::Var => self.ddof.into_iter().fold(pool, Pool::ddof),
            _ => pool,
        }
    }
}

fn quantile(values: &[&String]) -> Result<(Kind, Window)> {
    let share = values[0].parse().context("expected a share from 0 to 1, and then a window")?;
    Ok((Kind::Plain(Reduce::Quantile(share)), window(values[1])?))
}

fn footprint(text: &str) -> Result<Footprint> {
    Ok(Footprint::try_from(if text.starts_with('[') {
        serde_json::from_str(text)?
    } else {
        serde_json::json!(text)
    })?)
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
