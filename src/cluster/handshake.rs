//! How a connection between nodes begins. Structs never change and enums grow only at the end, so
//! that nodes of different versions understand each other during an upgrade.

use serde::{Deserialize, Serialize};

use crate::model::{Address, ClusterId, NodeId, PasswordHash};
use crate::store::KeyId;

/// The first message on a connection.
#[derive(Serialize, Deserialize)]
pub enum Hello {
    /// To whichever node is there. Each [`Profile`] that follows is answered by the other side's.
    Probe,
    Member(Route, Lane),
    /// From a node that wants to join. The [`Welcome`] says whether the request was carried out.
    Apply(MemberRequest),
    /// From an operator, who has proved to hold the secret. It is answered likewise.
    ResetAdmin(PasswordHash),
    /// From a node whose data is damaged. It is welcome only at a node that has a quorum.
    IsServing,
}

/// The answer to a [`Hello`], or the reason for refusing it.
pub type Welcome = Result<(), String>;

#[derive(Serialize, Deserialize)]
pub struct Route {
    pub cluster: ClusterId,
    pub to: NodeId,
    pub from: NodeId,
    pub from_address: Address,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Lane {
    /// Numbered calls, whose answers have the same numbers and come in any order.
    Calls,
    /// Appends, answered in order up to the first that is not accepted.
    Log,
    /// The sender's vote and then the chunks of a snapshot, answered by the receiver's vote.
    Snapshot,
    /// Answered by the chunks of the other side's state.
    Fetch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub node: NodeId,
    pub address: Address,
    pub cluster: Option<ClusterId>,
    pub listed: Vec<Address>,
    pub feature_level: u32,
    /// `None` until the node has joined for certain.
    pub membership_index: Option<u64>,
    /// Each member, with its address if the node reaches it there.
    pub members: Vec<(NodeId, Option<Address>)>,
    /// The key that its data is encrypted with, and the old one that it has been given.
    pub encryption_keys: [Option<KeyId>; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub enum MemberRequest {
    Add {
        address: Address,
        may_vote: bool,
    },
    Remove(NodeId),
    Lead(NodeId),
    /// Like `Add`, but requested by the joining node itself.
    Admit {
        address: Address,
        may_vote: bool,
    },
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::codec::assert_golden;

    impl Profile {
        pub fn sample(node: NodeId) -> Self {
            let (address, listed, members) = Default::default();
            Self {
                node,
                address,
                cluster: None,
                listed,
                feature_level: 1,
                membership_index: None,
                members,
                encryption_keys: [None; 2],
            }
        }
    }

    #[test]
    fn the_handshake_keeps_its_bytes() {
        let (cluster, address) = (ClusterId(7.into()), || "n:80".parse().unwrap());
        let route = || Route { cluster, to: 8.into(), from: 9.into(), from_address: address() };
        assert_golden(&Hello::Probe, "01 00");
        assert_golden(&Hello::IsServing, "01 04");
        assert_golden(&Hello::ResetAdmin(crate::model::Hidden("h".into())), "01 03 0168");
        let admit = MemberRequest::Admit { address: address(), may_vote: true };
        assert_golden(&Hello::Apply(admit), "01 02 03 016e50 01");
        assert_golden(
            &MemberRequest::Add { address: address(), may_vote: true },
            "01 00 016e50 01",
        );
        assert_golden(&Hello::Member(route(), Lane::Calls), "01 01 070809 016e50 00");
        assert_golden(&[Lane::Log, Lane::Snapshot, Lane::Fetch], "01 01 02 03");
        assert_golden::<[Welcome; 2]>(&[Ok(()), Err("n".into())], "01 00 01016e");
        assert_golden(
            &Profile {
                cluster: Some(cluster),
                listed: vec![address()],
                membership_index: Some(4),
                members: vec![(9.into(), Some(address()))],
                ..Profile::sample(8.into())
            },
            "01 08 0000 0107 01016e50 01 0104 0109 01016e50 0000",
        );
    }
}
