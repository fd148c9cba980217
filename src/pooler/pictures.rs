//! Host calls on pictures, whose bands have a meaning.

use crate::call::{Call, Wait};
use crate::slabs::paste;
use crate::{Bands, Output, Pool, Pooler, Result, TensorView};

impl Pooler {
    /// Pools a picture whose last axis has these [`Bands`]. Weights that it has are a mask.
    ///
    /// ```
    /// use wgpu_pooling::{Bands, Pool, Pooler, TensorView};
    ///
    /// let green_and_clear = TensorView::new(&[0_u8, 255, 0, 255, 9, 9, 9, 0], [2, 4])?;
    /// let (op, rgba) = (Pool::avg(2).axes([0]), Bands::new(3).with_alpha(3));
    /// let mean = Pooler::new_blocking()?.run_picture_blocking(&op, green_and_clear, rgba)?;
    /// assert_eq!(mean.values.as_slice::<u8>()?, [0, 255, 0, 128]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub async fn run_picture<'a>(
        &self,
        op: &Pool,
        picture: impl Into<TensorView<'a>>,
        bands: Bands,
    ) -> Result<Output> {
        self.pool_picture(op, picture.into(), bands, Wait::Async).await
    }

    /// [`run_picture`](Self::run_picture), blocking.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_picture_blocking<'a>(
        &self,
        op: &Pool,
        picture: impl Into<TensorView<'a>>,
        bands: Bands,
    ) -> Result<Output> {
        pollster::block_on(self.pool_picture(op, picture.into(), bands, Wait::Blocking))
    }

    pub(crate) async fn pool_picture(
        &self,
        op: &Pool,
        picture: TensorView<'_>,
        bands: Bands,
        wait: Wait,
    ) -> Result<Output> {
        let (bands, info) = (bands.of_whole(op, &picture), picture.info().clone());
        let (job, prepared) = (bands.job(op, &info)?, bands.prepare(op, picture)?);
        let mut output = self.execute(Call::of(job, &prepared)?, wait).await?;
        let (result, last) = (output.values.info().clone(), info.shape().len() - 1);
        if let Some((band, op)) = bands.kept_alpha(op, result.dtype()) {
            let alpha = prepared.slice(last, band..band + 1)?;
            let alpha = self.execute(Call::forward(&op, &alpha)?, wait).await?;
            paste(&mut output.as_mut(), &result.slice(last, band..band + 1)?, &alpha);
        }
        Ok(Output { values: bands.restore(op, &info, output.values)?, ..output })
    }
}
