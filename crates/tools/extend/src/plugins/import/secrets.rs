//! Putting `${VARIABLE}` in the place of each secret, so that none is copied into the settings.

use std::collections::HashMap;

use toolrack_api::portable;
use toolrack_api::util::variables::sounds_secret;

/// A shorter value, such as `true` or `false`, is no secret, whatever its name.
const MIN_SECRET_BYTES: usize = 6;
const AUTH_SCHEMES: [&str; 2] = ["Bearer ", "Basic "];

/// The secret that each variable stands for, across all the servers of a file.
pub(super) type SecretsByVariable = HashMap<String, String>;

/// Replaces the secrets of one server.
pub(super) struct SecretReplacer<'a> {
    server: &'a str,
    assigned: &'a mut SecretsByVariable,
    used_variables: Vec<String>,
}

/// A secret inside a longer text.
struct EmbeddedSecret {
    /// What its variable should be called.
    name: String,
    value: String,
    /// What stands around it, so that the same letters elsewhere in the text are left alone.
    before: &'static str,
    after: &'static str,
}

impl<'a> SecretReplacer<'a> {
    pub fn new(server: &'a str, assigned: &'a mut SecretsByVariable) -> Self {
        Self { server, assigned, used_variables: Vec::new() }
    }

    /// The variables that a person now has to set.
    pub fn into_used_variables(self) -> Vec<String> {
        self.used_variables
    }

    /// For the value of the variable, header or option `name`. If that sounds like a secret's, the whole value is one.
    pub fn replace_value(&mut self, name: &str, text: &str) -> String {
        let text = self.replace_inputs(text);
        if sounds_secret(name) && text.len() >= MIN_SECRET_BYTES && !has_variable(&text) {
            let scheme = AUTH_SCHEMES.into_iter().find(|scheme| text.starts_with(scheme)).unwrap_or_default();
            return format!("{scheme}{}", self.reference_to(name, &text));
        }
        self.replace_embedded(text)
    }

    /// For a text that is no secret itself, but may hold some.
    pub fn replace_within(&mut self, text: &str) -> String {
        let text = self.replace_inputs(text);
        self.replace_embedded(text)
    }

    /// VS Code asks its user for each `${input:NAME}`.
    fn replace_inputs(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        while let Some((before, rest)) = text.split_once("${input:")
            && let Some((input, after)) = rest.split_once('}')
        {
            text = format!("{before}{}{after}", self.reference_to(input, input));
        }
        text
    }

    fn replace_embedded(&mut self, mut text: String) -> String {
        for EmbeddedSecret { name, value, before, after } in self.embedded_secrets(&text) {
            if value.is_empty() || has_variable(&value) {
                continue;
            }
            let reference = self.reference_to(&name, &value);
            text = text.replace(&format!("{before}{value}{after}"), &format!("{before}{reference}{after}"));
        }
        text
    }

    /// The password of a URL, and the values in pairs such as `?token=VALUE` or `--api-key=VALUE`.
    fn embedded_secrets(&self, text: &str) -> Vec<EmbeddedSecret> {
        let mut found = Vec::new();
        if let Some(password) = password_in_url(text) {
            let name = format!("{}_password", self.server);
            found.push(EmbeddedSecret { name, value: password.into(), before: ":", after: "@" });
        }
        for pair in text.split(['?', '&']) {
            if let Some((key, value)) = pair.split_once('=')
                && sounds_secret(key)
            {
                let name = format!("{}_{}", self.server, key.trim_start_matches('-'));
                found.push(EmbeddedSecret { name, value: value.into(), before: "=", after: "" });
            }
        }
        found
    }

    /// `${VARIABLE}`, for a variable that stands for `secret` and is called something like `name`.
    fn reference_to(&mut self, name: &str, secret: &str) -> String {
        let variable = self.assign_variable(name, secret);
        let reference = format!("${{{variable}}}");
        self.used_variables.push(variable);
        reference
    }

    /// Two different secrets never share a variable, which would hand one service's key to another.
    fn assign_variable(&mut self, name: &str, secret: &str) -> String {
        let with_server = variable_name(&format!("{}_{name}", self.server));
        let mut attempt = 0;
        loop {
            let variable = match attempt {
                0 => variable_name(name),
                1 => with_server.clone(),
                // `variable_name` cuts a long name short, so the number is added after it.
                _ => format!("{with_server}_{attempt}"),
            };
            let assigned_secret = self.assigned.entry(variable.clone()).or_insert_with(|| secret.into());
            if assigned_secret == secret {
                return variable;
            }
            attempt += 1;
        }
    }
}

fn has_variable(text: &str) -> bool {
    text.contains("${")
}

/// `API_KEY` for `api-key`.
fn variable_name(name: &str) -> String {
    portable(name).replace('-', "_").trim_matches('_').to_ascii_uppercase()
}

/// The password in `scheme://user:password@host/`.
fn password_in_url(text: &str) -> Option<&str> {
    let (_, after_scheme) = text.split_once("://")?;
    let authority = after_scheme.split('/').next()?;
    let (user_and_password, _) = authority.rsplit_once('@')?;
    let (_, password) = user_and_password.split_once(':')?;
    Some(password)
}
