//! An answer's body. A batch becomes text piece by piece, as fast as its client reads.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::vec;

use hyper::body::{Bytes, Frame, SizeHint};

/// About 16 KiB of text.
const IDS_PER_PIECE: usize = 750;
const START: &str = "{\"ids\":[\"";
const BETWEEN: &str = "\",\"";
const END: &str = "\"]}";

pub struct Body {
    text: String,
    ids: vec::IntoIter<i64>,
    bytes_left: usize,
}

impl Body {
    pub fn text(text: String) -> Self {
        Self { bytes_left: text.len(), text, ids: Vec::new().into_iter() }
    }

    /// `{"ids":["…"]}`, for at least one value. None is negative.
    pub fn ids(ids: Vec<i64>) -> Self {
        let digits = ids.iter().map(|id| id.checked_ilog10().unwrap_or(0) as usize + 1);
        let bytes_left =
            START.len() + digits.sum::<usize>() + BETWEEN.len() * (ids.len() - 1) + END.len();
        Self { text: START.into(), ids: ids.into_iter(), bytes_left }
    }

    fn next_piece(&mut self) -> String {
        let (mut piece, mut digits) = (std::mem::take(&mut self.text), itoa::Buffer::new());
        piece.reserve(22 * self.ids.len().min(IDS_PER_PIECE));
        for _ in 0..IDS_PER_PIECE {
            let Some(id) = self.ids.next() else { break };
            piece += digits.format(id);
            piece += if self.ids.len() == 0 { END } else { BETWEEN };
        }
        self.bytes_left -= piece.len();
        piece
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready((self.bytes_left > 0).then(|| Ok(Frame::data(self.next_piece().into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes_left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes_left as u64)
    }
}
