//! Checking an identity provider's access tokens, as an OAuth resource server does.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{AlgorithmParameters, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Validation};
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::{Result, error};
use url::Url;

use super::provider::Provider;
use super::{Identity, Rejection, Role};

/// How far the provider's clock may be from this machine's.
const LEEWAY_SECONDS: u64 = 5;
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// `[http.oidc]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OidcSettings {
    issuer: String,
    /// The address by which clients reach `/mcp`.
    pub(super) resource: String,
    /// By default `resource`.
    audience: Option<String>,
    #[serde(default)]
    pub(super) scopes: Vec<String>,
    name_claim: Option<String>,
    roles_claim: Option<String>,
    channels_claim: Option<String>,
    /// For a token that names no role. Without it, such a token is refused.
    default_role: Option<Role>,
    /// The console's, at the provider.
    pub(super) client_id: Option<String>,
    pub(super) client_secret_env: Option<String>,
}

pub(crate) struct Oidc {
    pub(super) settings: OidcSettings,
    pub(super) provider: Provider,
    resource: Url,
}

impl Oidc {
    pub fn new(settings: OidcSettings) -> Result<Self> {
        let resource = Url::parse(&settings.resource).ok().filter(Url::has_host).ok_or_else(|| {
            error!(InvalidArguments, "http.oidc.resource is this server's address, such as https://HOST/mcp")
        })?;
        Ok(Self { provider: Provider::new(&settings.issuer)?, resource, settings })
    }

    /// The name by which clients reach this server.
    pub fn host(&self) -> &str {
        self.resource.host_str().unwrap_or_default()
    }

    /// The document of RFC 9728, if `path` is one of its two places.
    pub fn metadata_at(&self, path: &str) -> Option<Value> {
        let rest = path.strip_prefix(METADATA_PATH)?;
        if !rest.is_empty() && rest != self.resource.path() {
            return None;
        }
        let mut metadata = json!({
            "resource": self.settings.resource,
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
            "resource_name": "toolrack",
        });
        if !self.settings.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.settings.scopes);
        }
        Some(metadata)
    }

    /// Where a client that was refused learns how to sign in.
    pub fn metadata_url(&self) -> String {
        let path = self.resource.path().trim_end_matches('/');
        format!("{}{METADATA_PATH}{path}", self.resource.origin().ascii_serialization())
    }

    pub(super) async fn identify(&self, token: &str) -> Result<Identity, Rejection> {
        let claims = self.verified_claims(token).await?;
        let settings = &self.settings;
        let name_claim = settings.name_claim.as_deref().unwrap_or("sub");
        let Some(name) = claim(&claims, name_claim).as_str().filter(|name| !name.is_empty()) else {
            return Err(Rejection::Invalid(format!("the token has no {name_claim}")));
        };
        // Some providers give this claim as text.
        let verified = &claims["email_verified"];
        if name_claim == "email" && !verified.is_null() && *verified != true && *verified != "true" {
            return Err(Rejection::Invalid("the token's email is not verified".into()));
        }

        let roles_claim = settings.roles_claim.as_deref().unwrap_or("roles");
        let roles = texts(claim(&claims, roles_claim)).unwrap_or_default();
        let highest = roles.iter().filter_map(|role| role.strip_prefix("toolrack-").unwrap_or(role).parse().ok()).max();
        let role = highest.or(settings.default_role).ok_or_else(|| {
            error!(Denied, "the token's claim {roles_claim} has none of user, approver and admin; ask for a role")
        })?;

        // Channels take rights away, so a claim that cannot be read must not be passed over.
        let channels_claim = settings.channels_claim.as_deref().unwrap_or("channels");
        let channels = texts(claim(&claims, channels_claim))
            .ok_or_else(|| Rejection::Invalid(format!("the token's {channels_claim} is no list of texts")))?;
        Ok(Identity { name: format!("oidc:{name}"), role, channels, token_hash: None, expires: claims["exp"].as_u64() })
    }

    async fn verified_claims(&self, token: &str) -> Result<Value, Rejection> {
        let Ok(header) = jsonwebtoken::decode_header(token) else {
            return Err(Rejection::Invalid("this token is not known, and is no signed JWT".into()));
        };
        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[self.settings.audience.as_ref().unwrap_or(&self.settings.resource)]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);

        let published = self.provider.published(header.kid.as_deref()).await?;
        for jwk in published.keys_with(header.kid.as_deref()) {
            // A secret key that is published is no secret.
            let is_secret = matches!(jwk.algorithm, AlgorithmParameters::OctetKey(_));
            if is_secret || jwk.common.public_key_use == Some(PublicKeyUse::Encryption) {
                continue;
            }
            let Ok(key) = DecodingKey::from_jwk(jwk) else { continue };
            let fault = match jsonwebtoken::decode::<Value>(token, &key, &validation) {
                Ok(decoded) => return Ok(decoded.claims),
                Err(failure) => match failure.into_kind() {
                    ErrorKind::ExpiredSignature => "has expired".into(),
                    ErrorKind::ImmatureSignature => "is not valid yet".into(),
                    ErrorKind::InvalidIssuer => "is of another issuer".into(),
                    ErrorKind::InvalidAudience => "is for another audience".into(),
                    ErrorKind::MissingRequiredClaim(name) => format!("has no {name}"),
                    _ => continue,
                },
            };
            return Err(Rejection::Invalid(format!("the token {fault}")));
        }
        Err(Rejection::Invalid("the token is not signed by the identity provider".into()))
    }
}

/// The claim with this name, or else at this path, as in `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |inner, key| &inner[key]))
}

/// A list, or words in one text. A claim that is not there is an empty list.
fn texts(claim: &Value) -> Option<Vec<String>> {
    match claim {
        Value::Null => Some(Vec::new()),
        Value::String(words) => Some(words.split_whitespace().map(Into::into).collect()),
        list => Vec::deserialize(list).ok(),
    }
}
