//! What a request logs in with: a token, or else a password, or else the saved login.

use std::cell::OnceCell;
use std::io;

use reqwest::RequestBuilder;

use super::connection::Connection;
use super::output;
use super::saved_logins::{LoginSlot, SavedLogin};
use crate::auth::{FIRST_ADMIN, external_name, is_same_person};

#[derive(Clone)]
pub struct Credentials {
    username: Option<String>,
    /// An empty one is not sent, but still rules out the saved login and the prompt.
    token: Option<String>,
    /// Given, or typed once a node has asked for a login.
    password: OnceCell<String>,
    saved: Option<SavedLogin>,
}

impl Credentials {
    /// `usual_name` is the context's.
    pub fn new(
        given: &Connection,
        usual_name: Option<String>,
        slot: &LoginSlot,
    ) -> anyhow::Result<Self> {
        let Connection { target, token, password, .. } = given;
        let is_meant = |login: &SavedLogin| {
            target.username.as_ref().is_none_or(|name| is_same_person(&login.name, name.trim()))
        };
        let saved = match (token, password) {
            (None, None) => slot.load()?.filter(is_meant),
            _ => None,
        };
        Ok(Self {
            username: target.username.clone().or(usual_name),
            token: token.clone(),
            password: password.clone().map(OnceCell::from).unwrap_or_default(),
            saved,
        })
    }

    /// The same name, with nothing but this token.
    pub fn only(&self, token: Option<String>) -> Self {
        let (username, token) = (self.username.clone(), Some(token.unwrap_or_default()));
        Self { username, token, password: OnceCell::new(), saved: None }
    }

    pub fn username(&self) -> &str {
        self.username.as_deref().unwrap_or(FIRST_ADMIN).trim()
    }

    pub fn password(&self) -> Option<&str> {
        self.password.get().map(|it| it.trim_end_matches(['\r', '\n']))
    }

    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    /// Asks only for a user who was named, since others may have no password. Returns whether
    /// there is a password now.
    pub fn ask_for_password(&self) -> io::Result<bool> {
        let may_ask = self.username.is_some() && self.token.is_none() && output::is_attended();
        if may_ask && self.password.get().is_none() {
            let typed = output::ask_secret(&format!("Password of {}", self.username()))?;
            self.password.set(typed).ok();
        }
        Ok(self.password.get().is_some())
    }

    pub fn add_to(&self, request: RequestBuilder) -> RequestBuilder {
        let token = self.token.as_deref().map(str::trim).filter(|it| !it.is_empty());
        match (token, self.password(), &self.saved) {
            (Some(token), ..) => request.bearer_auth(token),
            // Basic authentication has no room for the colon of `ldap:`, which the server does without.
            (None, Some(password), _) => {
                let name = self.username();
                request.basic_auth(external_name(name).unwrap_or(name), Some(password))
            }
            (None, None, Some(login)) => request.bearer_auth(&login.token),
            (None, None, None) => request,
        }
    }
}
