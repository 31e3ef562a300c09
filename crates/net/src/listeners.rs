//! The loopback addresses on which the session's own jobs listen, as Linux's `/proc` tells them.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A socket's state in `/proc/net/tcp`.
const LISTENING: &str = "0A";
/// Ids can be reused while `/proc` is read, which could make a chain of parents endless.
const MAX_GENERATIONS: usize = 256;

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn parse_address(hex: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for digits in hex.as_bytes().chunks_exact(8) {
        let word = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    if let Ok(v4) = <[u8; 4]>::try_from(&bytes[..]) {
        return Some(v4.into());
    }
    Some(<[u8; 16]>::try_from(&bytes[..]).ok()?.into())
}

/// Each socket that listens on `port`, by the name that a descriptor's link has for it.
fn listening_sockets(port: u16) -> HashMap<String, IpAddr> {
    let mut sockets = HashMap::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        for line in fs::read_to_string(table).unwrap_or_default().lines() {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { continue };
            if let Some((host, bound_port)) = local.split_once(':')
                && u16::from_str_radix(bound_port, 16) == Ok(port)
                && let Some(address) = parse_address(host)
            {
                sockets.insert(format!("socket:[{inode}]"), address);
            }
        }
    }
    sockets
}

/// The id of the process that an entry of `/proc` is about, and that of its parent.
fn id_and_parent(entry: fs::DirEntry) -> Option<(i32, i32)> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in brackets and may hold anything. The state and the parent come after it.
    let (_, after_name) = stat.rsplit_once(')')?;
    let parent = after_name.split_whitespace().nth(1)?.parse().ok()?;
    Some((id, parent))
}

fn descendants(ancestors: &[i32]) -> Vec<i32> {
    let Ok(entries) = fs::read_dir("/proc") else { return Vec::new() };
    let parents: HashMap<i32, i32> = entries.flatten().filter_map(id_and_parent).collect();
    let mut found = Vec::new();
    for id in parents.keys() {
        let mut lineage = std::iter::successors(Some(id), |id| parents.get(id)).take(MAX_GENERATIONS);
        if lineage.any(|id| ancestors.contains(id)) {
            found.push(*id);
        }
    }
    found
}

/// The loopback addresses that lead to a socket which is bound to `address`.
fn loopback_addresses(address: IpAddr) -> Vec<IpAddr> {
    match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into()],
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        address if address.is_loopback() => vec![address],
        _ => Vec::new(),
    }
}

/// The addresses at which some process below these supervisors listens on `port`.
pub(super) fn of_jobs(supervisors: &[i32], port: u16) -> Vec<IpAddr> {
    if supervisors.is_empty() {
        return Vec::new();
    }
    let sockets = listening_sockets(port);
    if sockets.is_empty() {
        return Vec::new();
    }
    let mut addresses = Vec::new();
    for id in descendants(supervisors) {
        let Ok(descriptors) = fs::read_dir(format!("/proc/{id}/fd")) else { continue };
        for descriptor in descriptors.flatten() {
            if let Ok(target) = descriptor.path().read_link()
                && let Some(&address) = sockets.get(&*target.to_string_lossy())
            {
                addresses.extend(loopback_addresses(address));
            }
        }
    }
    addresses
}
