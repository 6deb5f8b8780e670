//! Three replicas on simulated disks, and three servers with their client on loopback.

mod client;
mod crashes;
mod disks;
mod fuzz;
mod model;
mod order;
mod outages;
mod ports;
mod requests;
mod site;
mod sockets;
mod tap;
mod trio;
