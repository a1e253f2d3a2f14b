//! The commands about namespaces, and what they do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state::{NAMESPACES, Namespace, Namespaces, SYNTAX_CHECKS};
use crate::audit::{AuditEvent, record};
use crate::model::{Author, Decision, Declined, Operation, limits};
use crate::store::Transaction;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreateNamespace(pub Namespace, pub Author);

impl Operation for CreateNamespace {
    fn subjects(&self) -> Vec<&str> {
        vec![&self.0.id]
    }
}

impl CreateNamespace {
    pub fn apply(&self, all: &mut Arc<Namespaces>, transaction: &mut Transaction) -> Decision {
        let Self(namespace, author) = self;
        if all.require(&namespace.id).is_ok() {
            return Err(Declined::NamespaceExists(namespace.id.clone()));
        } else if all.created.len() >= limits::NAMESPACES_MAX {
            return Err(Declined::TooManyNamespaces);
        }
        put(namespace, all, transaction);
        record(
            transaction,
            AuditEvent::new("namespace.create", &namespace.id, &namespace.name),
            author,
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditNamespace(pub Namespace, pub Author);

impl Operation for EditNamespace {
    fn subjects(&self) -> Vec<&str> {
        vec![&self.0.id]
    }
}

impl EditNamespace {
    pub fn apply(&self, all: &mut Arc<Namespaces>, transaction: &mut Transaction) -> Decision {
        let Self(namespace, author) = self;
        all.require(&namespace.id)?;
        put(namespace, all, transaction);
        record(
            transaction,
            AuditEvent::new("namespace.edit", &namespace.id, &namespace.name),
            author,
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteNamespace(pub String, pub Author);

impl Operation for DeleteNamespace {
    fn subjects(&self) -> Vec<&str> {
        vec![&self.0]
    }
}

impl DeleteNamespace {
    pub fn apply(&self, all: &mut Arc<Namespaces>, transaction: &mut Transaction) -> Decision {
        let Self(id, author) = self;
        Arc::make_mut(all).created.remove(id);
        transaction.delete(NAMESPACES, id);
        set_syntax_check(id, false, all, transaction);
        record(transaction, AuditEvent::new("namespace.delete", id, ""), author)
    }
}

/// Whether publishes through Nacos's API are checked too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckSyntax(pub String, pub bool, pub Author);

impl Operation for CheckSyntax {
    fn subjects(&self) -> Vec<&str> {
        vec![&self.0]
    }
}

impl CheckSyntax {
    pub fn apply(&self, all: &mut Arc<Namespaces>, transaction: &mut Transaction) -> Decision {
        let Self(id, is_on, author) = self;
        all.require(id)?;
        set_syntax_check(id, *is_on, all, transaction);
        let state = if *is_on { "on" } else { "off" };
        record(transaction, AuditEvent::new("namespace.check-syntax", id, state), author)
    }
}

fn put(namespace: &Namespace, all: &mut Arc<Namespaces>, transaction: &mut Transaction) {
    Arc::make_mut(all).created.insert(namespace.id.clone(), namespace.clone());
    transaction.put(NAMESPACES, &namespace.id, namespace);
}

fn set_syntax_check(
    id: &String,
    is_on: bool,
    all: &mut Arc<Namespaces>,
    transaction: &mut Transaction,
) {
    let checked = &mut Arc::make_mut(all).syntax_checked;
    if is_on {
        checked.insert(id.clone())
    } else {
        checked.remove(id)
    };
    transaction.set(SYNTAX_CHECKS, id, is_on.then_some(id));
}
