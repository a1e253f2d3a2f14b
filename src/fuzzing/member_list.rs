//! Member lists, and the addresses in them.

use super::target::Target;
use crate::cli::parse_member_list;
use crate::model::Address;

pub const MEMBER_LIST: Target = Target::new(check, samples);

fn check(bytes: &[u8]) -> bool {
    let Ok(list) = parse_member_list(&String::from_utf8_lossy(bytes)) else { return false };
    assert!(list.len() >= 2 && list.is_sorted_by(|a, b| a < b), "{list:?}");
    assert!(list.iter().all(|address| Address::peer_port(address.port).is_some()), "{list:?}");
    let printed = Vec::from_iter(list.iter().map(Address::to_string)).join(",");
    assert_eq!(parse_member_list(&printed).unwrap(), list);
    true
}

fn samples() -> Vec<Vec<u8>> {
    let lists = [
        "\u{feff}#2026-01-01T10:00:00\r\n\r\n  B \r\na # the first\r\n[::1]:9000",
        "[::1]:9000, a:8848?raft_port=7848,\tb,\na\n",
        " Node-1.Example:9000\r127.0.0.1\r[0:0::1]:9000\r::1\r[::1]",
    ];
    lists.map(Vec::from).into()
}
