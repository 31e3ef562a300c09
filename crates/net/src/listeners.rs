//! The loopback addresses on which the session's own jobs listen, as Linux's `/proc` tells them.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn address(hex: &str) -> Option<IpAddr> {
    let word = |at: usize| Some(u32::from_str_radix(hex.get(at * 8..at * 8 + 8)?, 16).ok()?.to_ne_bytes());
    let bytes: Vec<u8> = (0..hex.len() / 8).map(word).collect::<Option<Vec<_>>>()?.concat();
    <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from))
        .ok()
}

/// Each socket that listens on `port`, by the name that a descriptor's link has for it.
fn listening(port: u16) -> HashMap<String, IpAddr> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    let listener = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let (host, bound) = fields.get(1)?.split_once(':')?;
        (u16::from_str_radix(bound, 16) == Ok(port) && *fields.get(3)? == "0A")
            .then_some((format!("socket:[{}]", fields.get(9)?), address(host)?))
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(listener).collect()
}

fn descendants(ancestors: &[i32]) -> Vec<i32> {
    let parent = |entry: fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        Some((pid, String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?))
    };
    let parents: HashMap<i32, i32> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent).collect();
    let descends = |pid: &i32| {
        std::iter::successors(Some(pid), |pid| parents.get(pid)).take(256).any(|pid| ancestors.contains(pid))
    };
    parents.keys().copied().filter(descends).collect()
}

pub(super) fn of_jobs(supervisors: &[i32], port: u16) -> Vec<IpAddr> {
    let sockets = if supervisors.is_empty() { HashMap::new() } else { listening(port) };
    let jobs = if sockets.is_empty() { Vec::new() } else { descendants(supervisors) };
    let descriptors =
        jobs.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten());
    let bound =
        descriptors.filter_map(|descriptor| sockets.get(descriptor.path().read_link().ok()?.to_str()?).copied());
    let reached_by = |address: IpAddr| match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into()],
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        address => Some(address).filter(IpAddr::is_loopback).into_iter().collect(),
    };
    bound.flat_map(reached_by).collect()
}
