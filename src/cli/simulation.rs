//! `quorate serve` for `tests/simulation`, which brings the runtime and the signals.

use clap::Parser;
use futures::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

pub use super::serve::Ending;
use super::settings::Settings;
pub use crate::runtime::DISK_MILLIS_MAX;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

/// Boxed, so that it is compiled here, and not again after each change of the simulation.
pub fn serve(
    flags: Vec<String>,
    sigterm: CancellationToken,
) -> LocalBoxFuture<'static, anyhow::Result<Ending>> {
    Box::pin(async move {
        let Flags { settings } = Flags::try_parse_from(flags)?;
        super::serve::serve(&settings, || Ok(sigterm.cancelled_owned())).await
    })
}
