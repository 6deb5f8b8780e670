//! The bytes of a request and of its reply, of which each party gets a random part.

/// The bytes of a request's id.
pub const ID_BYTES: usize = 16;
/// The records that every request reads or writes.
pub const RECORDS: usize = 17;
/// The accesses of a request: it reads its first record before it goes through all.
pub const ACCESSES: usize = 1 + RECORDS;
/// The bytes of a record's address.
pub const ADDRESS_BYTES: usize = 16;
/// The bytes that a record holds.
pub const CHUNK_BYTES: usize = 256;
/// A byte whose lowest bit says that the record is present, and then what it holds.
pub const VALUE_BYTES: usize = 1 + CHUNK_BYTES;

/// The mode, and then an address and a value for each record.
pub const REQUEST_BYTES: usize = 1 + RECORDS * (ADDRESS_BYTES + VALUE_BYTES);
/// A byte whose lowest bit says that the request wrote, and then each record's old value.
pub const REPLY_BYTES: usize = 1 + RECORDS * VALUE_BYTES;

/// The mode that only reads.
pub const READ: u8 = 0;
/// The bit of the mode that writes.
pub const WRITE: u8 = 1;
/// The bit of the mode that holds a write back if the first record is present.
pub const IF_ABSENT: u8 = 2;
