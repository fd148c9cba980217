//! `image`'s buffers.

use std::ops::Deref;

use image::{ImageBuffer, Pixel};

use crate::call::Wait;
use crate::{Bands, Element, Error, Layout, Pool, Pooler, Result, TensorView};

type Image<P> = ImageBuffer<P, Vec<<P as Pixel>::Subpixel>>;

impl Pooler {
    /// Pools an image into another of the same kind, whatever the descriptor's layout or axes. It needs
    /// the `image` feature.
    ///
    /// An average weights the colours by their alpha, and a mode counts whole colours, as [`Bands`] describes.
    ///
    /// ```
    /// use image::{GrayImage, Luma};
    /// use wgpu_pooling::{Pool, Pooler};
    ///
    /// let ramp = GrayImage::from_fn(6, 4, |x, y| Luma([(x + 10 * y) as u8]));
    /// let pooled = Pooler::new_blocking()?.run_image_blocking(&Pool::max(2), &ramp)?;
    /// assert_eq!((pooled.dimensions(), pooled[(2, 1)]), ((3, 2), Luma([35])));
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub async fn run_image<P, C>(&self, op: &Pool, image: &ImageBuffer<P, C>) -> Result<Image<P>>
    where
        P: Pixel<Subpixel: Element>,
        C: Deref<Target = [P::Subpixel]>,
    {
        self.pool_image(op, image, Wait::Async).await
    }

    /// [`run_image`](Self::run_image), blocking.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_image_blocking<P, C>(&self, op: &Pool, image: &ImageBuffer<P, C>) -> Result<Image<P>>
    where
        P: Pixel<Subpixel: Element>,
        C: Deref<Target = [P::Subpixel]>,
    {
        pollster::block_on(self.pool_image(op, image, Wait::Blocking))
    }

    async fn pool_image<P, C>(&self, op: &Pool, image: &ImageBuffer<P, C>, wait: Wait) -> Result<Image<P>>
    where
        P: Pixel<Subpixel: Element>,
        C: Deref<Target = [P::Subpixel]>,
    {
        if op.indices.is_some() {
            return Err(Error::descriptor("indices", "an image has no room for them; pool a TensorView"));
        }
        if op.output_type.is_some_and(|dtype| dtype != P::Subpixel::DTYPE) {
            return Err(Error::descriptor("outputType", "an image keeps its type; pool a TensorView"));
        }
        let shape = [1, image.height() as usize, image.width() as usize, P::CHANNEL_COUNT.into()];
        // A buffer may be longer than its pixels.
        let pixels = TensorView::new(&image.as_raw()[..shape.iter().product()], shape)?;
        let op =
            Pool { axes: None, ..op.clone() }.layout(Layout::ChannelsLast).output_type(P::Subpixel::DTYPE);
        let colours = shape[3] - usize::from(P::HAS_ALPHA);
        let bands = P::HAS_ALPHA.then_some(colours).into_iter().fold(Bands::new(colours), Bands::with_alpha);
        let pooled = self.pool_picture(&op, pixels, bands, wait).await?.values;
        let (height, width) = (pooled.shape()[1] as u32, pooled.shape()[2] as u32);
        let mut result = ImageBuffer::from_raw(width, height, pooled.into_vec()?)
            .expect("the tensor has a value for each channel of each pixel");
        result.set_rgb_primaries(image.color_space().primaries);
        result.set_transfer_function(image.color_space().transfer);
        Ok(result)
    }
}
