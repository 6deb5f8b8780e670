//! Keys, ceremonies and workers, through the `sumac` binary. The ignored tests need the real
//! `snarkjs` and `nats-server` on PATH.

mod ceremony;
mod cluster;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod crashes;
mod faults;
mod forgery;
mod nats;
mod nodes;
mod outages;
mod ptau;
mod script;
mod snarkjs;
mod spartan;
mod workers;
