//! Every command of the log, and which domain decides it.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parts::{self, Assemble, DiscardParts, Part};
use crate::audit::{Announce, ExpireAudit};
use crate::auth::{Access, ChangeAccess};
use crate::config::{
    ConfigBatch, Delete, DeleteByIds, ExpireHistory, ExpireJournal, GuardedRelease, Import,
    MoveRollout, ProposeChange, Publish, Release, ReviewRequest, Write,
};
use crate::model::{Anonymous, Authorized, Decision, Declined, NodeId, Operation, Reply};
use crate::namespace::{
    CheckSyntax, ConfigureNamespace, CreateNamespace, DeleteNamespace, EditNamespace, Namespaces,
};
use crate::naming::{EditService, ExpireOverrides, NamingBatch, UpdateSlots};
use crate::store::Transaction;
use crate::webhook::{ChangeWebhook, NoteDelivery, WebhookBatch};
use crate::{audit, auth, raft};

/// Makes the enum, and all that has a case for each command.
macro_rules! commands {
    (|$it:ident, $batch:pat_param| $($level:literal $name:ident => $apply:expr,)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Command {
            $($name(Box<$name>),)*
        }

        impl Command {
            fn operation(&self) -> &dyn Operation {
                match self {
                    $(Self::$name(it) => &**it,)*
                }
            }

            fn level(&self) -> u32 {
                match self {
                    $(Self::$name(_) => $level,)*
                }
            }

            fn downcast(operation: Box<dyn Any + Send>) -> Self {
                $(let operation = match operation.downcast() {
                    Ok(it) => return Self::$name(it),
                    Err(other) => other,
                };)*
                let operation = match operation.downcast::<Anonymous>() {
                    Ok(it) => return Self::WithoutLogin(WithoutLogin(Self::downcast(it.0)).into()),
                    Err(other) => other,
                };
                let Authorized(as_of, inner) = *operation.downcast().expect("it is in the table");
                Self::IfAccess(IfAccess(as_of, Self::downcast(inner)).into())
            }

            fn apply_own(&self, batch: &mut Batch) -> Decision {
                match self {
                    $(Self::$name($it) => {
                        #[allow(unused_variables, reason = "each uses its own parts of the batch")]
                        let ($it, $batch) = (&**$it, &mut *batch);
                        $apply
                    })*
                }
            }
        }
    };
}

// Each with the feature level from which nodes know it. The log names a command by its position
// here, so a new one goes at the end.
commands! {
    |it, Batch { configs, namespaces, access, naming, webhooks, transaction }|
    3 Publish => Write::from(it).apply(configs, namespaces, transaction),
    3 Delete => Write::from(it).apply(configs, namespaces, transaction),
    3 Verify => Ok(Reply::Done),
    3 DeleteByIds => Write::from(it).apply(configs, namespaces, transaction),
    3 Import => Write::from(it).apply(configs, namespaces, transaction),
    3 CreateNamespace => it.apply(namespaces, transaction),
    3 EditNamespace => it.apply(namespaces, transaction),
    3 DeleteNamespace => it.apply(namespaces, transaction),
    3 ExpireHistory => it.apply(configs),
    3 ChangeAccess => it.apply(access, transaction),
    3 Announce => audit::record(transaction, it.0.clone(), &it.1),
    3 ExpireAudit => it.apply(transaction),
    3 Release => Write::from(it).apply(configs, namespaces, transaction),
    3 ExpireJournal => it.apply(configs),
    3 CheckSyntax => ConfigureNamespace::from(it).apply(namespaces, transaction),
    4 GuardedRelease => Write::from(it).apply(configs, namespaces, transaction),
    4 WithoutLogin => (access.logins != Some(true)).then_some(Reply::Done).ok_or(Declined::LoginsOn),
    4 UpdateSlots => it.apply(naming, transaction),
    4 EditService => it.apply(naming, transaction),
    4 ExpireOverrides => it.apply(naming, transaction),
    4 IfAccess => auth::confirm(access, it.0, transaction),
    // The state machine has dealt with these three. It hands on an `Assemble` only if that failed.
    4 Part => Ok(Reply::Done),
    4 Assemble => Err(Declined::PartsLost),
    4 DiscardParts => Ok(Reply::Done),
    4 ConfigureNamespace => it.apply(namespaces, transaction),
    4 ProposeChange => it.apply(configs, transaction),
    4 ReviewRequest => it.apply(configs, namespaces, access, transaction),
    4 MoveRollout => it.apply(configs, namespaces, transaction),
    4 ChangeWebhook => it.apply(webhooks, transaction),
    4 NoteDelivery => it.apply(webhooks, transaction),
}

impl Command {
    pub fn apply(&self, batch: &mut Batch) -> Decision {
        let reply = self.apply_own(batch)?;
        self.wrapped().map_or(Ok(reply), |inner| inner.apply(batch))
    }

    /// The command that this one is only a condition for.
    fn wrapped(&self) -> Option<&Self> {
        match self {
            Self::WithoutLogin(it) => Some(&it.0),
            Self::IfAccess(it) => Some(&it.1),
            _ => None,
        }
    }

    fn innermost(&self) -> &Self {
        self.wrapped().unwrap_or(self)
    }
}

/// The state as the entries of one batch have left it so far.
pub struct Batch<'s> {
    pub configs: ConfigBatch<'s>,
    pub namespaces: Arc<Namespaces>,
    pub access: Arc<Access>,
    pub naming: NamingBatch<'s>,
    pub webhooks: WebhookBatch,
    pub transaction: Transaction<'s>,
}

/// Changes nothing. Every replica hashes its state as of this entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verify;

impl Operation for Verify {}

/// An [`Anonymous`] operation, as the log holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WithoutLogin(#[serde(deserialize_with = "nested")] pub Command);

impl Operation for WithoutLogin {}

/// An [`Authorized`] operation, as the log holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IfAccess(pub u64, #[serde(deserialize_with = "nested")] pub Command);

impl Operation for IfAccess {}

/// Refuses more conditions around one command than there are kinds, before they overflow the stack.
fn nested<'de, D: serde::Deserializer<'de>>(bytes: D) -> Result<Command, D::Error> {
    thread_local!(static DEPTH: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let command = match depth {
        0 | 1 => Command::deserialize(bytes),
        _ => Err(serde::de::Error::custom("a command has too many conditions around it")),
    };
    DEPTH.set(depth);
    command
}

impl raft::Command for Command {
    type Reply = Decision;

    fn verify() -> Self {
        Self::Verify(Verify.into())
    }

    fn is_verify(&self) -> bool {
        matches!(self, Self::Verify(_))
    }

    fn from_any(operation: Box<dyn Any + Send>) -> Self {
        Self::downcast(operation)
    }

    fn split(&self, node: NodeId) -> (Vec<Self>, Self) {
        let (parts, assemble) = parts::split(node, self, self.subjects());
        let parts = parts.into_iter().map(|part| Self::Part(part.into()));
        (parts.collect(), Self::Assemble(assemble.into()))
    }

    fn is_part(&self) -> bool {
        matches!(self, Self::Part(_))
    }

    fn weight(&self) -> usize {
        self.innermost().operation().weight()
    }

    fn subjects(&self) -> Vec<&str> {
        self.innermost().operation().subjects()
    }

    fn feature_level(&self) -> u32 {
        self.level().max(self.innermost().level())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::codec;

    #[test]
    fn conditions_without_end_are_refused() {
        let verify = Command::Verify(Verify.into());
        let both = Command::IfAccess(
            IfAccess(1, Command::WithoutLogin(WithoutLogin(verify).into())).into(),
        );
        let endless = [vec![1], vec![0x10; 1 << 20]].concat();
        assert!(codec::decode::<Command>(&endless).is_err());
        assert_eq!(codec::decode::<Command>(&codec::encode(&both)).unwrap(), both);
    }
}
