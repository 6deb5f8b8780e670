//! A client for Sumac services: wallets, requests, receipts and request files.
