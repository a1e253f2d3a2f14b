//! How requests travel. The simulation has its own way.

pub use reqwest::Error;
use reqwest::{RequestBuilder, Response};
pub use tokio::net::TcpStream;

pub async fn send(request: RequestBuilder) -> Result<Response, Error> {
    request.send().await
}
