//! Where a server listens, and for whom.

use std::net::{Ipv4Addr, SocketAddr};

use crate::{Error, Result, Tls, Tokens, WebOrigin};

/// How a server is reached. The default is a free port of loopback, open to all who reach it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The address. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// The certificate and key, if the server speaks TLS.
    pub tls: Option<Tls>,
    /// Allows listening beyond loopback without TLS, where anyone on the path reads the requests.
    pub insecure_plaintext: bool,
    /// Who may make the calls that ask for a token, unless everyone may.
    pub tokens: Option<Tokens>,
    /// The origins whose pages may call with gRPC-Web. With none, the server does not speak it.
    pub web_origins: Vec<WebOrigin>,
    /// The most open connections. A further one takes the place of a stranger's, if there is one.
    pub connections: usize,
}

impl Options {
    /// The default of [`Self::connections`].
    pub const CONNECTIONS: usize = 768;

    /// Refuses what is unsafe or cannot work. Binding does too; call this to learn of it earlier.
    pub fn check(&self) -> Result<()> {
        let exposed = !self.listen.ip().to_canonical().is_loopback();
        if exposed && self.tls.is_none() && !self.insecure_plaintext {
            Err(Error::Plaintext(self.listen))
        } else if self.connections == 0 {
            Err(Error::Invalid("allow at least one connection".into()))
        } else {
            Ok(())
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            insecure_plaintext: false,
            tokens: None,
            web_origins: Vec::new(),
            connections: Self::CONNECTIONS,
        }
    }
}
