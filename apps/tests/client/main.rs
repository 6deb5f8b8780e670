//! The commands for clients, and clients in other languages, against a real server.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod call;
mod certificates;
mod custody;
mod demo;
mod disclosures;
mod history;
mod lost_answers;
mod other_clients;
mod output;
mod payment_files;
mod proxy;
mod submit;
mod typescript;
mod upgrade;
