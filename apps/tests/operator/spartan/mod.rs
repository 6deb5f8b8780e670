//! What only the Spartan backend has.

mod counts;
mod cuts;
mod grid;
mod guesses;
mod pages;
mod points;
mod published;
mod secret;
