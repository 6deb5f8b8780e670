//! The flags that name a dictionary's servers.

use anyhow::Result;
use sumac_client::dictionary::Dictionary;
use sumac_dictionary::DictionaryId;

use crate::context::Context;
use crate::remote::Link;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Servers {
    #[command(flatten)]
    pub(super) link: Link,

    /// A further archive; give any number. If a server is away, behind or lying, the next is asked
    #[arg(
        long = "archive",
        env = "SUMAC_ARCHIVES",
        value_name = "URL",
        value_delimiter = ','
    )]
    pub(super) archives: Vec<String>,
}

impl Servers {
    /// Connects, and warns of what the dictionary's setup leaves in doubt.
    pub(super) async fn connect(
        &self,
        id: Option<DictionaryId>,
        context: &Context,
    ) -> Result<Dictionary> {
        let dictionary = self.link.endpoint()?.dictionary(id, &self.archives).await?;
        (dictionary.genesis().warning()).inspect(|warning| context.warn(warning));
        Ok(dictionary)
    }
}

/// Names the servers that have failed. One that was merely away is left to the error, if there is one.
pub(super) fn report_faults<T>(
    dictionary: &Dictionary,
    outcome: Result<T>,
    context: &Context,
) -> Result<T> {
    for fault in dictionary.faults() {
        if fault.has_lied || outcome.is_ok() {
            context.warn(&fault.to_string());
        }
    }
    outcome
}
