//! A dictionary's servers and their client, together on loopback.

mod archives;
mod faults;
mod folders;
mod fraud;
mod guards;
mod large_blocks;
mod model;
mod program;
mod proxy;
mod records;
mod sender;
mod site;
