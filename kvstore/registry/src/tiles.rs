//! The log over HTTP, as C2SP's tlog-tiles has it.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Bytes;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use sumac_registry::internal::{Log, record};
use sumac_server::{Web, plain_text};

use crate::archive::Archive;
use crate::cosigning::Published;

/// How many hashes a full tile has, and how many levels of the tree that is.
const WIDTH: u64 = 256;
const HEIGHT: u32 = 8;

pub(crate) struct Tiles {
    pub(crate) archive: Arc<Archive>,
    pub(crate) published: Published,
}

/// What a path after `/tile/` names.
#[derive(Debug, PartialEq, Eq)]
struct Tile {
    /// None for the records themselves.
    level: Option<u8>,
    index: u64,
    width: u64,
}

impl Tile {
    /// Each tile has one path.
    fn parse(path: &str) -> Option<Self> {
        let (level, rest) = path.split_once('/')?;
        let (index, width) = rest.split_once(".p/").unwrap_or((rest, "256"));
        let tile = Self {
            level: level.parse().ok(),
            index: index.replace(['x', '/'], "").parse().ok()?,
            width: width
                .parse()
                .ok()
                .filter(|width| (1..=WIDTH).contains(width))?,
        };
        (tile.path() == path).then_some(tile)
    }

    fn path(&self) -> String {
        let (mut rest, mut path) = (self.index / 1000, format!("{:03}", self.index % 1000));
        while rest > 0 {
            (rest, path) = (rest / 1000, format!("x{:03}/{path}", rest % 1000));
        }
        let level = self
            .level
            .map_or("entries".into(), |level| level.to_string());
        match self.width {
            WIDTH => format!("{level}/{path}"),
            width => format!("{level}/{path}.p/{width}"),
        }
    }

    /// The records under each of its items, unless a log of `size` lacks some.
    fn items(&self, size: u64) -> Option<impl Iterator<Item = Range<u64>>> {
        let each = 1_u64.checked_shl(HEIGHT * u32::from(self.level.unwrap_or(0)))?;
        let first = self.index.checked_mul(WIDTH)?;
        let end = first
            .checked_add(self.width)
            .filter(|end| *end <= size / each)?;
        Some((first..end).map(move |item| item * each..(item + 1) * each))
    }

    fn bytes(&self, log: &Log) -> Option<Vec<u8>> {
        let item = |records: Range<u64>| match self.level {
            Some(_) => log.root(records).to_bytes().to_vec(),
            None => {
                let record = record(records.start, log.commit(records.start));
                [&(record.len() as u16).to_be_bytes()[..], &record].concat()
            }
        };
        Some(self.items(log.size())?.flat_map(item).collect())
    }
}

impl Tiles {
    fn checkpoint(&self) -> Response<Vec<u8>> {
        let mut response = match &*self.published.borrow() {
            Some(cosigned) => plain_text(StatusCode::OK, &cosigned.note),
            None => plain_text(
                StatusCode::SERVICE_UNAVAILABLE,
                "waiting for the witnesses\n",
            ),
        };
        (response.headers_mut()).insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }

    fn tile(&self, path: &str) -> Option<Response<Vec<u8>>> {
        let tile = Tile::parse(path.strip_prefix("/tile/")?)?;
        let mut response = Response::new(self.archive.index(|index| tile.bytes(&index.log))?);
        response.headers_mut().extend([
            (
                CONTENT_TYPE,
                HeaderValue::from_static("application/octet-stream"),
            ),
            (
                CACHE_CONTROL,
                HeaderValue::from_static("max-age=31536000, immutable"),
            ),
        ]);
        Some(response)
    }
}

impl Web for Tiles {
    fn answer(self: Arc<Self>, request: Request<Bytes>) -> BoxFuture<'static, Response<Vec<u8>>> {
        let found = match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD, "/checkpoint") => Some(self.checkpoint()),
            (&Method::GET | &Method::HEAD, path) => self.tile(path),
            _ => None,
        };
        let missing = || plain_text(StatusCode::NOT_FOUND, "try GET /checkpoint\n");
        ready(found.unwrap_or_else(missing)).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_has_one_path() {
        let tile = |level, index, width| {
            Some(Tile {
                level,
                index,
                width,
            })
        };
        assert_eq!(
            Tile::parse("1/x001/x234/067.p/8"),
            tile(Some(1), 1_234_067, 8)
        );
        assert_eq!(Tile::parse("entries/000"), tile(None, 0, 256));
        let wrong = "0/0 00/000 0/x000/001 0/001/000 0/000.p/256 0/000.p/0 0/000.p/01 +0/000 0/+00 \
                     data/000 256/000 0/x999/x999/x999/x999/x999/x999/999 0/ 0 0/000/";
        assert_eq!(wrong.split(' ').find_map(Tile::parse), None);
    }

    /// The specification's own example.
    #[test]
    fn a_log_of_70_000_records_has_only_the_tiles_that_it_fills() {
        let has = |path| Tile::parse(path).unwrap().items(70_000).is_some();
        let present = ["0/272", "0/273.p/112", "1/000", "1/001.p/17", "2/000.p/1"];
        let absent = [
            "0/273",
            "0/273.p/113",
            "1/001.p/18",
            "2/000.p/2",
            "8/000.p/1",
            "63/000",
        ];
        assert!(present.into_iter().all(has) && !absent.into_iter().any(has));
        assert!(!has("entries/x018/x446/x744/x073/x709/x551/615"));
    }
}
