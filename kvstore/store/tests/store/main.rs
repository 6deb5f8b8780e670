//! The store, tested through its interface. One binary, because each costs a link.

mod copies;
mod damage;
mod epochs;
mod faults;
mod model;
mod power;
mod readers;
mod support;
mod transactions;
