//! Every command of the log, and which domain decides it.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::audit::{Announce, ExpireAudit};
use crate::auth::{Access, ChangeAccess};
use crate::config::{
    ConfigBatch, Delete, DeleteByIds, ExpireHistory, ExpireJournal, GuardedRelease, Import,
    Publish, Release, Write,
};
use crate::model::{Anonymous, Decision, Declined, Operation, Reply};
use crate::namespace::{CheckSyntax, CreateNamespace, DeleteNamespace, EditNamespace, Namespaces};
use crate::naming::{EditService, ExpireOverrides, NamingBatch, UpdateSlots};
use crate::store::Transaction;
use crate::{audit, raft};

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

            fn level_in_table(&self) -> u32 {
                match self {
                    $(Self::$name(_) => $level,)*
                }
            }

            fn downcast(operation: Box<dyn Any + Send>) -> Self {
                $(let operation = match operation.downcast() {
                    Ok(it) => return Self::$name(it),
                    Err(other) => other,
                };)*
                let Anonymous(inner) = *operation.downcast().expect("it is in the table");
                Self::WithoutLogin(WithoutLogin(Self::downcast(inner)).into())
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
    |it, Batch { configs, namespaces, access, naming, transaction }|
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
    3 CheckSyntax => it.apply(namespaces, transaction),
    4 GuardedRelease => Write::from(it).apply(configs, namespaces, transaction),
    4 WithoutLogin => (access.logins != Some(true)).then_some(Reply::Done).ok_or(Declined::LoginsOn),
    4 UpdateSlots => it.apply(naming, transaction),
    4 EditService => it.apply(naming, transaction),
    4 ExpireOverrides => it.apply(naming, transaction),
}

impl Command {
    pub fn apply(&self, batch: &mut Batch) -> Decision {
        let reply = self.apply_own(batch)?;
        if let Self::WithoutLogin(inner) = self { inner.0.apply(batch) } else { Ok(reply) }
    }
}

/// The state as the entries of one batch have left it so far.
pub struct Batch<'s> {
    pub configs: ConfigBatch<'s>,
    pub namespaces: Arc<Namespaces>,
    pub access: Arc<Access>,
    pub naming: NamingBatch<'s>,
    pub transaction: Transaction<'s>,
}

/// Changes nothing. Every replica hashes its state as of this entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verify;

impl Operation for Verify {}

/// An [`Anonymous`] operation, as the log holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WithoutLogin(pub Command);

impl Operation for WithoutLogin {
    fn subjects(&self) -> Vec<&str> {
        self.0.operation().subjects()
    }

    fn weight(&self) -> usize {
        self.0.operation().weight()
    }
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

    fn weight(&self) -> usize {
        self.operation().weight()
    }

    fn subjects(&self) -> Vec<&str> {
        self.operation().subjects()
    }

    fn feature_level(&self) -> u32 {
        self.level_in_table().max(self.operation().feature_level())
    }
}
