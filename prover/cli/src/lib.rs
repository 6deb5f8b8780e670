//! The sumac command line, as a library that any list of programs can use.
