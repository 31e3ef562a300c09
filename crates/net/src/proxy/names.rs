//! Answering a command's look-ups of host names, as a DNS server over TCP (RFC 1035).
//!
//! A look-up is a message to whoever owns the name. So a name that is not allowed yet is not looked up. It gets a made-up
//! address, and is judged when the command connects to that.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Mutex;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolrack_types::{ErrorCode, lock};

use super::Shared;
use crate::http::Purpose;
use crate::{Destination, parse_url};

/// The start of a block that is set aside for tests, and leads nowhere.
const FIRST_MADE_UP: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MAX_NAMES: usize = 100_000;

const HEADER_BYTES: usize = 12;
/// The type of an IPv4 address, and the class of the internet.
const ADDRESS_RECORD: [u8; 4] = [0, 1, 0, 1];
/// An answer from a server that does the whole look-up.
const ANSWER_FLAGS: u16 = 0x8180;
const NO_SUCH_NAME: u16 = 3;
/// Stands for the name in the question.
const NAME_POINTER: [u8; 2] = [0xc0, HEADER_BYTES as u8];
const SECONDS_TO_KEEP: u32 = 60;

/// The addresses that were given out.
#[derive(Default)]
pub(super) struct Names(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_address: HashMap<Ipv4Addr, String>,
    made_up: HashMap<String, Ipv4Addr>,
}

impl Names {
    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        lock(&self.0).by_address.get(&address).cloned()
    }

    /// The real address, unless there is none or another name has it.
    fn give_out(&self, name: &str, real: Option<Ipv4Addr>) -> Option<Ipv4Addr> {
        let mut table = lock(&self.0);
        if table.by_address.len() >= MAX_NAMES {
            return None;
        }
        let address = match real {
            Some(real) if table.by_address.get(&real).is_none_or(|known| known == name) => real,
            _ => {
                let next = Ipv4Addr::from_bits(FIRST_MADE_UP.to_bits() + table.made_up.len() as u32);
                *table.made_up.entry(name.into()).or_insert(next)
            }
        };
        table.by_address.insert(address, name.into());
        Some(address)
    }
}

pub(super) async fn serve(shared: &Shared, mut client: TcpStream) -> io::Result<()> {
    loop {
        let mut query = vec![0; client.read_u16().await?.into()];
        client.read_exact(&mut query).await?;
        let question = Question::parse(&query).ok_or(io::ErrorKind::InvalidData)?;

        let answer = question.answer(address_of(shared, &question.name).await);
        client.write_all(&[&(answer.len() as u16).to_be_bytes()[..], &answer].concat()).await?;
    }
}

async fn address_of(shared: &Shared, name: &str) -> Option<Ipv4Addr> {
    let url = parse_url(&format!("https://{name}/")).ok()?;
    let to = Destination::from(&url);
    // A program also looks up the machine's own name, and a test one that cannot exist.
    let is_hopeless = name.ends_with(".invalid") || name.ends_with(".arpa") || !name.contains('.');
    if to.host != name || (is_hopeless && !shared.judge.private_names().contains(&to.host)) {
        return None;
    }

    let mut real = None;
    if let Some(http) = shared.judge.admit_unasked(&to) {
        match http.route(&to, url.as_str(), Purpose::Request).await {
            Ok(route) => real = route.addresses.into_iter().find_map(as_distant_v4),
            Err(error) if error.code == ErrorCode::Unavailable => return None,
            Err(_) => {}
        }
    }
    shared.names.give_out(name, real)
}

fn as_distant_v4(address: IpAddr) -> Option<Ipv4Addr> {
    match address {
        IpAddr::V4(address) if !address.is_loopback() => Some(address),
        _ => None,
    }
}

struct Question<'a> {
    id: &'a [u8],
    /// In lower case.
    name: String,
    /// The name, its type and its class, as the query has them.
    bytes: &'a [u8],
}

impl<'a> Question<'a> {
    fn parse(query: &'a [u8]) -> Option<Self> {
        const MAX_NAME_BYTES: usize = 255;
        let mut labels = Vec::new();
        let mut at = HEADER_BYTES;
        loop {
            let length = usize::from(*query.get(at)?);
            at += 1;
            if length == 0 {
                break;
            }
            labels.push(str::from_utf8(query.get(at..at + length)?).ok()?);
            at += length;
        }
        if at - HEADER_BYTES > MAX_NAME_BYTES {
            return None;
        }
        let bytes = query.get(HEADER_BYTES..at + ADDRESS_RECORD.len())?;
        Some(Self { id: &query[..2], name: labels.join(".").to_ascii_lowercase(), bytes })
    }

    /// A question of any other type is told that the name has no such record.
    fn answer(&self, address: Option<Ipv4Addr>) -> Vec<u8> {
        let flags = if address.is_some() { ANSWER_FLAGS } else { ANSWER_FLAGS | NO_SUCH_NAME };
        let record = address.filter(|_| self.bytes.ends_with(&ADDRESS_RECORD));

        let mut answer = self.id.to_vec();
        let (questions, answers, authorities, extras) = (1, u16::from(record.is_some()), 0, 0);
        for number in [flags, questions, answers, authorities, extras] {
            answer.extend(number.to_be_bytes());
        }
        answer.extend(self.bytes);
        if let Some(address) = record {
            answer.extend(NAME_POINTER);
            answer.extend(ADDRESS_RECORD);
            answer.extend(SECONDS_TO_KEEP.to_be_bytes());
            answer.extend((address.octets().len() as u16).to_be_bytes());
            answer.extend(address.octets());
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_is_cut_anywhere_is_refused() {
        let query = b"id\x01\0\0\x01\0\0\0\0\0\0\x01A\x04test\0\0\x01\0\x01";
        assert_eq!(Question::parse(query).unwrap().name, "a.test");
        for end in 0..query.len() {
            assert!(Question::parse(&query[..end]).is_none(), "cut at {end}");
        }
    }

    #[test]
    fn two_names_never_share_an_address() {
        let names = Names::default();
        let real = Some(Ipv4Addr::new(1, 1, 1, 1));
        let given = ["a.test", "b.test", "a.test", "b.test"].map(|name| names.give_out(name, real));
        assert_eq!(given, [real, Some(FIRST_MADE_UP), real, Some(FIRST_MADE_UP)]);
        assert_eq!(names.name_of(FIRST_MADE_UP.into()).unwrap(), "b.test");
    }
}
