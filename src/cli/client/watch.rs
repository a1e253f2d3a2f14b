use std::time::Duration;

use clap::Args;
use futures::StreamExt;
use reqwest::{Body, Method, Response};
use sse_stream::SseStream;
use tokio::time::{sleep, timeout};

use super::configs::Matching;
use super::history::{author, first_line, verb};
use super::options::Perform;
use crate::api::shapes::Release;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;

/// A node speaks at least every 10 s.
const SILENCE_MAX: Duration = Duration::from_secs(25);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    matching: Matching,
    /// Begin with the first release after this revision [default: the current one]
    #[arg(long, value_name = "REVISION")]
    after: Option<u64>,
}

impl Perform for Watch {
    /// Once it has begun, it outlasts any outage.
    async fn perform(mut self, remote: &Remote) -> anyhow::Result<()> {
        let mut response = self.connect(remote).await?;
        // It may be about to get its first config.
        if let Err(unknown) = super::namespaces::require(remote, self.matching.space.id()).await {
            output::warn(&unknown.to_string());
        }
        loop {
            self.follow(remote, response).await?;
            output::warn(&format!("lost {}; going on where it stopped", remote.server()));
            remote.move_on();
            response = loop {
                sleep(RETRY_PAUSE).await;
                match self.connect(remote).await {
                    Err(error)
                        if matches!(Exit::of(&error), Some(Exit::Unavailable | Exit::Unknown)) => {}
                    connected => break connected?,
                }
            };
        }
    }
}

impl Watch {
    async fn connect(&self, remote: &Remote) -> anyhow::Result<Response> {
        let request = remote.request(Method::GET, &["watch"])?.query(&self.matching.query());
        remote.send(request.query(&[("after", self.after)])).await
    }

    /// Returns when the stream ends, for whatever reason. If that lasts, the next try is told of it.
    async fn follow(&mut self, remote: &Remote, response: Response) -> anyhow::Result<()> {
        let (mut events, mut is_first) = (SseStream::new(Body::from(response)), true);
        while let Ok(Some(Ok(event))) = timeout(SILENCE_MAX, events.next()).await {
            if event.event.as_deref() == Some("release") {
                print(remote, &serde_json::from_str(&event.data.unwrap_or_default())?)?;
            }
            if let Some(id) = event.id {
                self.after = Some(id.parse()?);
                if std::mem::take(&mut is_first) {
                    eprintln!("watching {} after revision {id}", remote.server());
                }
            }
        }
        Ok(())
    }
}

fn print(remote: &Remote, release: &Release) -> std::io::Result<()> {
    if remote.json {
        return output::json(release);
    }
    let Release { revision, at, user, address, message, .. } = release;
    let (who, why) = (author(user.as_deref(), *address), first_line(message));
    release.changes.iter().try_for_each(|change| {
        let (verb, name) = (verb(change.action), output::subject(&change.subject));
        output::line(format!("{revision}  {at}  {verb} {name}  {who}  {why}").trim_end())
    })
}
