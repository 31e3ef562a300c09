//! The public registries of packages, which one answer can allow together.

use crate::Destination;

const REGISTRIES: &[&str] = &[
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "repo.anaconda.com",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "nodejs.org",
    "jsr.io",
    "npm.jsr.io",
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "static.rust-lang.org",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "services.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "api.nuget.org",
    "repo.packagist.org",
    "pub.dev",
    "repo.hex.pm",
];

impl Destination {
    /// Whether it is one of the usual registries of packages.
    pub fn is_package_registry(&self) -> bool {
        matches!(self.port, 80 | 443) && REGISTRIES.contains(&self.host.as_str())
    }
}
