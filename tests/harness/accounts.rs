//! Logging in, and making users.

use super::{Answer, Client};

pub const ADMIN_PASSWORD: &str = "the admin's password";

/// The flags that turn logins on.
pub const AUTH: [&str; 2] = ["--auth", "--admin-password=the admin's password"];

/// Needs escaping wherever it goes.
pub fn password_of(user: &str) -> String {
    format!("p+w&d=100%:{user}")
}

impl Client {
    pub async fn log_in(&self, user: &str, password: &str) -> Answer {
        let form = [("username", user), ("password", password)];
        Answer::to(self.asking("POST /v1/auth/login", &[]).form(&form)).await
    }

    pub async fn as_user(&self, user: &str, password: &str) -> Self {
        self.with_token(self.log_in(user, password).await.json()["accessToken"].as_str().unwrap())
    }

    pub async fn as_admin(&self) -> Self {
        self.as_user("nacos", ADMIN_PASSWORD).await
    }

    /// This client's token, at another node.
    pub fn at(&self, node: &Client) -> Self {
        node.with_token(self.token.as_ref().unwrap())
    }

    /// As an admin: makes a user with a role of the same name, which has these resources and
    /// actions. Returns it logged in.
    pub async fn create_user(&self, user: &str, grants: &[(&str, &str)]) -> Self {
        let password = password_of(user);
        self.ask("POST /v1/auth/users", &[("username", user), ("password", &password)]).await.ok();
        self.ask("POST /v1/auth/roles", &[("role", user), ("username", user)]).await.ok();
        for (resource, action) in grants {
            self.permission("POST", user, resource, action).await.ok();
        }
        self.as_user(user, &password).await
    }

    /// `POST` grants, and `DELETE` revokes.
    pub async fn permission(
        &self,
        method: &str,
        role: &str,
        resource: &str,
        action: &str,
    ) -> Answer {
        let query = [("role", role), ("resource", resource), ("action", action)];
        self.ask(&format!("{method} /v1/auth/permissions"), &query).await
    }
}
