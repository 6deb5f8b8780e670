//! The derive and attribute macros of Sumac's program API.
