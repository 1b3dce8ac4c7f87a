//! Augmentations, given their random draws. No random state lives here.

mod hsv;
mod jitter;
mod mixup;

pub use hsv::{Hsv, hsv_jitter};
pub use jitter::{concentration_jitter, vector_jitter};
pub use mixup::{mixup, published_mixup};
