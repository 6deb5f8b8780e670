//! The commands for clients, and clients in other languages, against a real server.

#[path = "../common/mod.rs"]
mod common;

mod call;
mod demo;
mod other_clients;
mod submit;
mod upgrade;
