//! Users, roles and permissions.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::{Dialect, envelope};
use crate::api::nacos::paging::Paging;
use crate::api::nacos::refusal::Answer;
use crate::auth::{ADMIN_ROLE, Access, Grant};
use crate::model::{AccessDeclined, Declined, Error, Invalid, Page, Pattern};

const PAGE_MAX: usize = 1000;
const SUGGESTIONS_MAX: usize = 100;

fn required(call: &mut Call, name: &'static str) -> Result<String, Invalid> {
    call.params.take_filled(name)?.ok_or(Invalid::missing(name))
}

fn name(call: &mut Call, name: &'static str) -> Result<String, Invalid> {
    Ok(required(call, name)?.trim().into())
}

/// Nacos 1 has the text in `message`, and later ones in `data`.
fn done(call: &Call, text: &str) -> Response {
    call.dialect.wrapped(Some(text), text)
}

/// As in Nacos, it is no error if there was nothing to delete. A header says so, for whoever cares.
fn deleted(call: &Call, result: Result<(), Error>, text: &str) -> Answer {
    match result {
        Err(Error::Declined(Declined::Access(
            AccessDeclined::NoSuchUser(_)
            | AccessDeclined::NoSuchRole(_)
            | AccessDeclined::NoSuchGrant(_),
        ))) => Ok(([("quorate-outcome", "not-applied")], done(call, text)).into_response()),
        result => Ok(result.map(|()| done(call, text))?),
    }
}

pub async fn create_user(mut call: Call) -> Answer {
    let (user, password) = (name(&mut call, "username")?, required(&mut call, "password")?);
    call.api.node.accounts.create_user(&call.caller, user, password).await?;
    Ok(done(&call, "create user ok!"))
}

pub async fn set_password(mut call: Call) -> Answer {
    let (user, password) = (name(&mut call, "username")?, required(&mut call, "newPassword")?);
    let old_password = call.params.take_filled("oldPassword")?;
    call.api.node.accounts.set_password(&call.caller, user, password, old_password).await?;
    Ok(done(&call, "update user ok!"))
}

pub async fn delete_user(mut call: Call) -> Answer {
    let user = name(&mut call, "username")?;
    deleted(&call, call.api.node.accounts.delete_user(&call.caller, user).await, "delete user ok!")
}

/// In Nacos, whoever calls this first becomes the admin. Here only `quorate auth enable` makes one.
pub async fn create_admin(call: Call) -> Answer {
    let reason = if call.api.node.auth.has_admin() {
        "have admin user cannot use it."
    } else {
        "run `quorate auth enable`, which makes the first admin"
    };
    Ok(envelope(409, Some(reason), ()))
}

pub async fn assign_role(mut call: Call) -> Answer {
    let (role, user) = (name(&mut call, "role")?, name(&mut call, "username")?);
    if role == ADMIN_ROLE {
        let problem = format!(
            "role '{ADMIN_ROLE}' is not permitted to create! Use PUT /quorate/v1/admins/NAME"
        );
        return Err(Invalid::new("role", problem).into());
    }
    call.api.node.accounts.assign_role(&call.caller, role, user).await?;
    Ok(done(&call, "add role ok!"))
}

pub async fn unassign_role(mut call: Call) -> Answer {
    let role = name(&mut call, "role")?;
    let user = call.params.take_filled("username")?.map(|user| user.trim().to_owned());
    let text = format!("delete role of user {} ok!", user.as_deref().unwrap_or_default());
    deleted(&call, call.api.node.accounts.unassign_role(&call.caller, role, user).await, &text)
}

fn permission(call: &mut Call) -> Result<(String, Grant), Invalid> {
    Ok((name(call, "role")?, Grant::new(&required(call, "resource")?, &required(call, "action")?)?))
}

pub async fn grant(mut call: Call) -> Answer {
    let (role, grant) = permission(&mut call)?;
    call.api.node.accounts.grant(&call.caller, role, grant).await?;
    Ok(done(&call, "add permission ok!"))
}

pub async fn revoke(mut call: Call) -> Answer {
    let (role, grant) = permission(&mut call)?;
    deleted(
        &call,
        call.api.node.accounts.revoke(&call.caller, role, grant).await,
        "delete permission ok!",
    )
}

pub async fn is_granted(mut call: Call) -> Answer {
    let (role, asked) = permission(&mut call)?;
    let access = call.api.node.accounts.accounts(&call.caller).await?;
    let mut grants = access.roles.get(&role).into_iter().flat_map(|grants| grants.iter());
    // Even v1 has the later envelope here.
    Ok(Dialect::V2
        .bare(grants.any(|it| it.resource == asked.resource && it.action.includes(asked.action))))
}

/// A filter of a listing. In a blur search it may stand anywhere in the name.
fn filter(call: &mut Call, name: &'static str) -> Result<Pattern, Invalid> {
    match call.params.has("search", "blur") {
        true => call.params.take_pattern(name, anywhere),
        false => call.params.take_pattern(name, Pattern::Exact),
    }
}

fn anywhere(mut text: String) -> Pattern {
    text.insert(0, '*');
    Pattern::wild(text + "*")
}

fn show_page<T>(
    call: &mut Call,
    items: impl Iterator<Item = T>,
    shape: impl FnMut(T) -> Value,
) -> Answer {
    let (paging, mut page) = (Paging::take(&mut call.params, PAGE_MAX)?, Page::empty());
    items.for_each(|item| page.offer(&paging.positions(), item));
    Ok(call.dialect.bare(paging.show(page, shape)))
}

/// Unlike Nacos's, without the hashes of their passwords.
pub async fn users(mut call: Call) -> Answer {
    let (wanted, access) =
        (filter(&mut call, "username")?, call.api.node.accounts.accounts(&call.caller).await?);
    let names = access.users.keys().filter(|name| wanted.matches(name));
    show_page(&mut call, names, |name| json!({ "username": name, "password": "" }))
}

fn assignments(access: &Access) -> impl Iterator<Item = (&String, &String)> {
    access.users.values().flat_map(|user| user.roles.iter().map(|role| (role, &user.name)))
}

pub async fn roles(mut call: Call) -> Answer {
    let (role, user) = (filter(&mut call, "role")?, filter(&mut call, "username")?);
    let access = call.api.node.accounts.accounts(&call.caller).await?;
    let wanted = assignments(&access).filter(|it| role.matches(it.0) && user.matches(it.1));
    show_page(&mut call, wanted, |(role, user)| json!({ "role": role, "username": user }))
}

pub async fn permissions(mut call: Call) -> Answer {
    let (wanted, access) =
        (filter(&mut call, "role")?, call.api.node.accounts.accounts(&call.caller).await?);
    let roles = access.roles.iter().filter(|(role, _)| wanted.matches(role));
    let grants = roles.flat_map(|(role, grants)| grants.iter().map(move |grant| (role, grant)));
    show_page(
        &mut call,
        grants,
        |(role, Grant { resource, action })| json!({ "role": role, "resource": resource.to_string(), "action": action.letters() }),
    )
}

pub async fn suggest_users(mut call: Call) -> Answer {
    let wanted = call.params.take_pattern("username", anywhere)?;
    let access = call.api.node.accounts.accounts(&call.caller).await?;
    Ok(suggest(&call, access.users.keys(), &wanted))
}

pub async fn suggest_roles(mut call: Call) -> Answer {
    let wanted = call.params.take_pattern("role", anywhere)?;
    let access = call.api.node.accounts.accounts(&call.caller).await?;
    Ok(suggest(
        &call,
        assignments(&access).map(|(role, _)| role).chain(access.roles.keys()),
        &wanted,
    ))
}

fn suggest<'a>(call: &Call, names: impl Iterator<Item = &'a String>, wanted: &Pattern) -> Response {
    let found: std::collections::BTreeSet<_> = names.filter(|name| wanted.matches(name)).collect();
    call.dialect.bare(found.into_iter().take(SUGGESTIONS_MAX).collect::<Vec<_>>())
}
