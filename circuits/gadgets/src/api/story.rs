//! Scripts for `sumac demo`.

use sumac_primitives::{Address, Fr};

use super::{Call, Data, Rejection, from_leaves, leaves_of};

/// Whatever stops a story: a lost server, say, or a rejection that it did not expect.
pub type StoryError = Box<dyn std::error::Error + Send + Sync>;

/// A program's demonstration. `sumac demo` runs it on real services, then audits and verifies them.
pub type Script = fn(&mut Story<'_>) -> Result<(), StoryError>;

/// The leaves of a result, or the name of a rejection's reason.
pub type Answer = Result<Vec<Fr>, String>;

/// What a story runs on.
pub trait Host {
    /// The address of a name. It is the same in every service.
    fn address(&mut self, name: &str) -> Address;

    /// Starts a service of the program, with the leaves of its parameters.
    fn open(&mut self, service: &str, params: &[Fr]) -> Result<(), StoryError>;

    /// Tells the audience what comes next.
    fn say(&mut self, text: &str);

    /// Lets at least so many seconds pass.
    fn wait(&mut self, seconds: u64);

    /// Has a third party check the last request, once that is audited.
    fn disclose(&mut self) -> Result<(), StoryError>;

    /// Passes the leaves of a value from one character to another, and gives what arrives.
    fn carry(&mut self, _from: &str, _to: &str, leaves: Vec<Fr>) -> Result<Vec<Fr>, StoryError> {
        Ok(leaves)
    }

    /// Sends one request to a service that was opened.
    fn call(
        &mut self,
        service: &str,
        caller: &str,
        method: &str,
        args: &[Fr],
    ) -> Result<Answer, StoryError>;
}

/// A [`Script`]'s handle on the services that it shows.
pub struct Story<'a> {
    host: &'a mut dyn Host,
    service: String,
}

impl<'a> Story<'a> {
    #[doc(hidden)]
    pub fn new(host: &'a mut dyn Host) -> Self {
        Self {
            host,
            service: String::new(),
        }
    }

    /// The address of a character in the story.
    pub fn address(&mut self, name: &str) -> Address {
        self.host.address(name)
    }

    /// Starts a service, to which the calls that follow go. Every story begins with this.
    pub fn open(&mut self, service: &str, params: impl Data) -> Result<(), StoryError> {
        self.at(service).host.open(service, &leaves_of(&params))
    }

    /// Turns to a service that was opened before.
    pub fn at(&mut self, service: &str) -> &mut Self {
        service.clone_into(&mut self.service);
        self
    }

    /// Tells the audience what comes next.
    pub fn say(&mut self, text: &str) {
        self.host.say(text);
    }

    /// Lets at least so many seconds pass. `sumac demo` really waits, as its services have the real
    /// clock.
    pub fn wait(&mut self, seconds: u64) {
        self.host.wait(seconds);
    }

    /// The caller of the last request saves its disclosure, which a third party checks after the audit.
    pub fn disclose(&mut self) -> Result<(), StoryError> {
        self.host.disclose()
    }

    /// One character tells another something in private. `sumac demo` carries it through a vault, and
    /// this returns what arrives.
    pub fn carry<T: Data>(&mut self, from: &str, to: &str, value: T) -> Result<T, StoryError> {
        Ok(from_leaves(self.host.carry(from, to, leaves_of(&value))?))
    }

    /// Sends a request that the service must accept.
    pub fn call<R: Data>(&mut self, caller: &str, call: Call<R>) -> Result<R, StoryError> {
        Ok(self
            .send(caller, &call)?
            .map(|leaves| call.result(&leaves))
            .map_err(Rejection)?)
    }

    /// Sends a request that the service must reject.
    pub fn refused<R: Data>(
        &mut self,
        caller: &str,
        call: Call<R>,
    ) -> Result<Rejection, StoryError> {
        let accepted = || format!("`{}` was meant to be rejected", call.method_name()).into();
        self.send(caller, &call)?
            .err()
            .map(Rejection)
            .ok_or_else(accepted)
    }

    fn send<R: Data>(&mut self, caller: &str, call: &Call<R>) -> Result<Answer, StoryError> {
        self.host
            .call(&self.service, caller, call.method_name(), call.args())
    }
}
