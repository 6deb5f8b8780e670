//! The flags that name a registry.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use sumac_client::Endpoint;
use sumac_client::internal::read_file;
use sumac_client::registry::{Policy, Registry};
use sumac_operator::{RegistryAccess, RegistryLink};
use sumac_registry::internal::MAX_POLICY_BYTES;

use crate::context::Context;
use crate::serving::read;

/// How long a registry may stay busy, or wait for its witnesses, when a service is made.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(next_help_heading = "Registry")]
pub(crate) struct RegistryArgs {
    /// The registry's server: https://HOST:PORT, or http://HOST:PORT without TLS
    #[arg(long, value_name = "URL", requires = "policy")]
    registry: Option<String>,

    /// The registry's policy, which names its key and its witnesses
    #[arg(long, value_name = "FILE", requires = "registry")]
    policy: Option<PathBuf>,

    /// The token that the registry asks for. Other users can see a flag, so prefer the variable
    #[arg(long, env = "SUMAC_REGISTRY_TOKEN", hide_env_values = true)]
    #[arg(value_name = "TOKEN")]
    registry_token: Option<String>,

    /// Trust the certificate authority in this PEM file for the registry, in place of the system's
    #[arg(long, env = "SUMAC_REGISTRY_CA", value_name = "FILE")]
    registry_ca: Option<PathBuf>,
}

impl RegistryArgs {
    /// The registry, if the flags name one. Its policy is sound.
    pub(crate) fn link(&self) -> Result<Option<RegistryLink>> {
        let (Some(url), Some(path)) = (self.registry.clone(), &self.policy) else {
            return Ok(None);
        };
        let policy = String::from_utf8_lossy(&read_file(path, MAX_POLICY_BYTES)?).into_owned();
        (policy.parse::<Policy>()).with_context(|| path.display().to_string())?;
        Ok(Some(RegistryLink { url, policy }))
    }

    /// The same, for a command that cannot do without one.
    pub(crate) fn required_link(&self) -> Result<RegistryLink> {
        (self.link()?).context("name the registry with --registry URL and --policy FILE")
    }

    pub(crate) fn access(&self) -> Result<RegistryAccess> {
        Ok(RegistryAccess {
            token: self.registry_token.clone(),
            ca: self.registry_ca.as_deref().map(read).transpose()?,
        })
    }

    /// The registry's server and its policy, if the flags name one.
    pub(crate) fn endpoint(&self) -> Result<Option<(Endpoint, Policy)>> {
        let both =
            |link: RegistryLink| Ok((self.access()?.endpoint(&link.url), link.policy.parse()?));
        self.link()?.map(both).transpose()
    }

    /// Connects, and warns of what the policy leaves in doubt.
    pub(crate) async fn connect(&self, link: &RegistryLink, context: &Context) -> Result<Registry> {
        let policy: Policy = link.policy.parse()?;
        policy.warning().inspect(|warning| context.warn(warning));
        Ok(self.access()?.endpoint(&link.url).registry(policy).await?)
    }

    pub(crate) async fn newest_commit(
        &self,
        link: &RegistryLink,
        context: &Context,
    ) -> Result<u64> {
        let registry = self.connect(link, context).await?;
        let newest = tokio::time::timeout(PATIENCE, registry.commit()).await;
        Ok(newest.context("the registry is busy, or waits for its witnesses")??)
    }
}
