//! Typing on an X11 display, whatever its layout.
//!
//! A keycode is a physical key. A keysym is what a key means. The layout gives each keycode a keysym for each level:
//! the first is the key alone, and the second is the key with Shift.

use std::time::Duration;

use toolrack_api::{Cancel, error};
use x11rb::NO_SYMBOL;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, Keycode, Keysym};

use super::{Display, DisplayResult};

const SHIFT: Keysym = 0xffe1;
const RETURN: Keysym = 0xff0d;
const TAB: Keysym = 0xff09;
/// The keysyms of F2 to F24 follow it.
const F1: Keysym = 0xffbe;
/// Outside Latin-1, a character's keysym is this plus its code point.
const UNICODE_OFFSET: Keysym = 0x0100_0000;

const PLAIN_LEVEL: usize = 0;
const SHIFTED_LEVEL: usize = 1;

/// Applications learn of a changed key a moment later.
const REMAP_DELAY: Duration = Duration::from_millis(40);

impl Display {
    /// Holds the keys down together, and then lets them go.
    pub fn press_combination(&self, key_names: &[&str]) -> DisplayResult {
        let layout = self.layout()?;
        let mut keycodes = Vec::new();
        for name in key_names {
            let name = name.to_lowercase();
            let Some(keys) = keysym_of_name(&name).and_then(|keysym| layout.keys_for(keysym)) else {
                let examples = "ctrl, shift, enter, f5 or a";
                return Err(error!(InvalidArguments, "{name:.40} is no key; write ones such as {examples}").into());
            };
            keycodes.extend(keys);
        }
        self.press_and_release(&keycodes)
    }

    pub fn type_text(&self, text: &str, cancel: &Cancel) -> DisplayResult {
        let layout = self.layout()?;
        for character in text.chars() {
            if character == '\r' {
                continue;
            }
            cancel.check()?;

            let keysym = keysym_of_char(character);
            match layout.keys_for(keysym) {
                Some(keycodes) => self.press_and_release(&keycodes)?,
                None => self.type_with_spare_key(keysym, &layout)?,
            }
        }
        Ok(())
    }

    /// Types a character that the layout lacks, by putting it on an unused key for a moment.
    fn type_with_spare_key(&self, keysym: Keysym, layout: &Layout) -> DisplayResult {
        let Some(spare) = layout.spare_key() else {
            return Err(error!(Unsupported, "the keyboard lacks that character; use paste").into());
        };

        std::thread::sleep(REMAP_DELAY);
        self.remap(spare, keysym, layout)?;
        std::thread::sleep(REMAP_DELAY);
        let typed = self.press_and_release(&[spare]);

        // The key is given back even if typing failed.
        std::thread::sleep(REMAP_DELAY);
        let restored = self.remap(spare, NO_SYMBOL, layout);
        typed.and(restored)
    }

    /// Gives a key one meaning on all its levels.
    fn remap(&self, keycode: Keycode, keysym: Keysym, layout: &Layout) -> DisplayResult {
        let keysyms = vec![keysym; layout.levels_per_key.into()];
        self.connection.change_keyboard_mapping(1, keycode, layout.levels_per_key, &keysyms)?.check()?;
        Ok(())
    }

    /// Presses the keys in order, and releases them in reverse.
    fn press_and_release(&self, keycodes: &[Keycode]) -> DisplayResult {
        let pressed = keycodes.iter().try_for_each(|&keycode| self.fake_press_or_release(KEY_PRESS_EVENT, keycode));
        // No key may stay down, even if a press failed.
        for &keycode in keycodes.iter().rev() {
            self.fake_press_or_release(KEY_RELEASE_EVENT, keycode)?;
        }
        pressed
    }

    fn layout(&self) -> DisplayResult<Layout> {
        let setup = self.connection.setup();
        let first_keycode = setup.min_keycode;
        let key_count = setup.max_keycode.saturating_sub(first_keycode).saturating_add(1);
        let mapping = self.connection.get_keyboard_mapping(first_keycode, key_count)?.reply()?;
        Ok(Layout { first_keycode, levels_per_key: mapping.keysyms_per_keycode, keysyms: mapping.keysyms })
    }
}

struct Layout {
    first_keycode: Keycode,
    levels_per_key: u8,
    /// All the levels of the first key, then those of the second, and so on.
    keysyms: Vec<Keysym>,
}

impl Layout {
    /// The keys to hold together for `keysym`.
    fn keys_for(&self, keysym: Keysym) -> Option<Vec<Keycode>> {
        if let Some(key) = self.key_with(keysym, PLAIN_LEVEL) {
            return Some(vec![key]);
        }
        let shift = self.key_with(SHIFT, PLAIN_LEVEL)?;
        let key = self.key_with(keysym, SHIFTED_LEVEL)?;
        Some(vec![shift, key])
    }

    fn key_with(&self, keysym: Keysym, level: usize) -> Option<Keycode> {
        self.find_key(|levels| levels.get(level) == Some(&keysym))
    }

    /// A key that means nothing.
    fn spare_key(&self) -> Option<Keycode> {
        self.find_key(|levels| levels.iter().all(|&keysym| keysym == NO_SYMBOL))
    }

    fn find_key(&self, matches: impl Fn(&[Keysym]) -> bool) -> Option<Keycode> {
        let levels_per_key = usize::from(self.levels_per_key.max(1));
        let index = self.keysyms.chunks(levels_per_key).position(matches)?;
        Some(self.first_keycode.wrapping_add(index as u8))
    }
}

fn keysym_of_char(character: char) -> Keysym {
    match character {
        '\n' => RETURN,
        '\t' => TAB,
        ' '..='\u{ff}' => u32::from(character),
        _ => UNICODE_OFFSET + u32::from(character),
    }
}

/// `name` is a single character, or what people call a key, in lower case.
fn keysym_of_name(name: &str) -> Option<Keysym> {
    if let Ok(character) = name.parse() {
        return Some(keysym_of_char(character));
    }

    let keysym = match name {
        "shift" => SHIFT,
        "ctrl" | "control" => 0xffe3,
        "alt" | "option" => 0xffe9,
        "super" | "win" | "meta" | "cmd" | "command" => 0xffeb,
        "enter" | "return" => RETURN,
        "tab" => TAB,
        "esc" | "escape" => 0xff1b,
        "backspace" => 0xff08,
        "delete" | "del" => 0xffff,
        "insert" => 0xff63,
        "home" => 0xff50,
        "end" => 0xff57,
        "left" | "arrowleft" => 0xff51,
        "up" | "arrowup" => 0xff52,
        "right" | "arrowright" => 0xff53,
        "down" | "arrowdown" => 0xff54,
        "pageup" | "page_up" => 0xff55,
        "pagedown" | "page_down" => 0xff56,
        "space" => 0x20,
        _ => return keysym_of_function_key(name),
    };
    Some(keysym)
}

fn keysym_of_function_key(name: &str) -> Option<Keysym> {
    let number: u32 = name.strip_prefix('f')?.parse().ok()?;
    if (1..=24).contains(&number) { Some(F1 + number - 1) } else { None }
}
