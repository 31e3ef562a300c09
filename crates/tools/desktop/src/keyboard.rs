//! Typing on an X11 display, whatever its layout.

use std::time::Duration;

use toolrack_api::{Cancel, error};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, KEY_PRESS_EVENT, KEY_RELEASE_EVENT};

use crate::x11::{Display, Done};

const SHIFT: u32 = 0xffe1;
/// X11's keysyms, by the names that people give the keys.
const NAMED: [(&str, u32); 19] = [
    ("shift", SHIFT),
    ("ctrl control", 0xffe3),
    ("alt option", 0xffe9),
    ("super win meta cmd command", 0xffeb),
    ("enter return", 0xff0d),
    ("tab", 0xff09),
    ("esc escape", 0xff1b),
    ("backspace", 0xff08),
    ("delete del", 0xffff),
    ("insert", 0xff63),
    ("home", 0xff50),
    ("end", 0xff57),
    ("left arrowleft", 0xff51),
    ("up arrowup", 0xff52),
    ("right arrowright", 0xff53),
    ("down arrowdown", 0xff54),
    ("pageup page_up", 0xff55),
    ("pagedown page_down", 0xff56),
    ("space", 0x20),
];
/// Applications learn of a changed key a moment later.
const REMAP_TIME: Duration = Duration::from_millis(40);

/// `ctrl+s` is two keys.
pub(crate) fn split(keys: &[String]) -> impl Iterator<Item = &str> {
    keys.iter().flat_map(|key| if key == "+" { vec!["+"] } else { key.split('+').map(str::trim).collect() })
}

fn keysym_of(c: char) -> u32 {
    match c {
        '\n' => 0xff0d,
        '\t' => 0xff09,
        ' '..='\u{ff}' => c as u32,
        _ => 0x0100_0000 + c as u32,
    }
}

struct Layout {
    first_code: u8,
    per_code: u8,
    keysyms: Vec<u32>,
}

impl Layout {
    fn code(&self, matches: impl Fn(&[u32]) -> bool) -> Option<u8> {
        self.keysyms
            .chunks(self.per_code.max(1).into())
            .position(matches)
            .map(|at| self.first_code.wrapping_add(at as u8))
    }

    /// The keys to hold together.
    fn keys(&self, keysym: u32) -> Option<Vec<u8>> {
        let at = |level: usize, keysym: u32| self.code(|levels| levels.get(level) == Some(&keysym));
        at(0, keysym).map(|code| vec![code]).or_else(|| Some(vec![at(0, SHIFT)?, at(1, keysym)?]))
    }
}

impl Display {
    fn layout(&self) -> Done<Layout> {
        let (first_code, last_code) = (self.link.setup().min_keycode, self.link.setup().max_keycode);
        let mapping = self
            .link
            .get_keyboard_mapping(first_code, last_code.saturating_sub(first_code).saturating_add(1))?
            .reply()?;
        Ok(Layout { first_code, per_code: mapping.keysyms_per_keycode, keysyms: mapping.keysyms })
    }

    fn hold(&self, codes: &[u8]) -> Done {
        let pressed = codes.iter().try_for_each(|&code| self.fake(KEY_PRESS_EVENT, code, (0, 0)));
        codes.iter().rev().try_for_each(|&code| self.fake(KEY_RELEASE_EVENT, code, (0, 0))).and(pressed)
    }

    pub fn combination(&self, keys: &[String]) -> Done {
        let layout = self.layout()?;
        let codes = |key: &str| {
            let key = key.to_lowercase();
            let named =
                NAMED.iter().find(|(names, _)| names.split(' ').any(|name| name == key)).map(|(_, keysym)| *keysym);
            let function = key
                .strip_prefix('f')
                .and_then(|number| number.parse::<u32>().ok())
                .filter(|number| (1..=24).contains(number));
            let keysym = named.or(function.map(|number| 0xffbd + number)).or(key.parse().ok().map(keysym_of));
            keysym.and_then(|keysym| layout.keys(keysym)).ok_or_else(|| {
                error!(InvalidArguments, "{key:.40} is no key; write ones such as ctrl, shift, enter, f5 or a")
            })
        };
        self.hold(&split(keys).map(codes).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// A character that the layout lacks is put on a spare key for a moment.
    pub fn type_text(&self, text: &str, cancel: &Cancel) -> Done {
        let layout = self.layout()?;
        for keysym in text.chars().filter(|&c| c != '\r').map(keysym_of) {
            cancel.check()?;
            if let Some(codes) = layout.keys(keysym) {
                self.hold(&codes)?;
                continue;
            }
            let spare = layout
                .code(|levels| levels.iter().all(|&keysym| keysym == 0))
                .ok_or_else(|| error!(Unsupported, "the keyboard lacks that character; use paste"))?;
            let assign = |keysym| {
                std::thread::sleep(REMAP_TIME);
                Done::Ok(
                    self.link
                        .change_keyboard_mapping(1, spare, layout.per_code, &vec![keysym; layout.per_code.into()])?
                        .check()?,
                )
            };
            assign(keysym)?;
            std::thread::sleep(REMAP_TIME);
            self.hold(&[spare]).and(assign(0))?;
        }
        Ok(())
    }
}
