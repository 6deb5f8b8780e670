//! The registry's server, through its real client on loopback.

mod admission;
mod faults;
mod folders;
mod model;
mod site;
mod witnesses;
