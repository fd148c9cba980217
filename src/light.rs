//! The npm package's light modules, which are built with `--cfg pooling_light`. They lack the code that few
//! pages need, and the package fetches a whole module for the first call that reaches it.

/// Marks an expression whose code few pages need. It gives a `Result`, and comes before a call has started any
/// work. A light module has an error in its place.
macro_rules! rarely_needed {
    ($work:expr) => {
        cfg_select! {
            pooling_light => { Err($crate::Error::LeftOut) }
            _ => { $work }
        }
    };
}

pub(crate) use rarely_needed;
