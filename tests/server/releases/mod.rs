mod asking;
mod making;
mod openapi;
mod rights;
mod rollout;
mod syntax;
mod undoing;
mod watching;
