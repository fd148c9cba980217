//! Host calls on regions of interest.

use super::Pooler;
use crate::call::{Call, Wait};
use crate::tensor::zeroed;
use crate::{DType, Job, Result, Rois, Slot, Tensor, TensorInfo, TensorView};

impl Pooler {
    /// Pools each of `boxes` in `features`, as [`Job::rois`] says. Here the boxes may be of any type.
    pub async fn rois<'a>(
        &self,
        rois: &Rois,
        features: impl Into<TensorView<'a>>,
        boxes: impl Into<TensorView<'a>>,
        batch_indices: Option<TensorView<'a>>,
    ) -> Result<Tensor> {
        self.pool_boxes(rois, features.into(), boxes.into(), batch_indices, Wait::Async).await
    }

    pub(super) async fn pool_boxes(
        &self,
        rois: &Rois,
        features: TensorView<'_>,
        boxes: TensorView<'_>,
        items: Option<TensorView<'_>>,
        wait: Wait,
    ) -> Result<Tensor> {
        let ((features, input), (boxes, corners)) = (features.trimmed(), boxes.trimmed());
        let (items, numbers) = items.as_ref().map(TensorView::trimmed).unzip();
        Job::rois(rois, &features, &TensorInfo::new(DType::F32, boxes.shape()), items.as_ref())?;

        // Whatever form they come in, the back ends get rows of five `f32`s.
        let (count, columns) = (boxes.shape()[0], boxes.shape()[1]);
        let mut rows: Vec<[f32; 5]> = zeroed(count as u64)?;
        for (number, row) in rows.iter_mut().enumerate() {
            row[0] = items
                .as_ref()
                .zip(numbers)
                .map_or(0.0, |(items, bytes)| items.number(bytes, &[number]) as f32);
            for (column, value) in row[5 - columns..].iter_mut().enumerate() {
                *value = boxes.number(corners, &[number, column]) as f32;
            }
        }
        let job = Job::rois(rois, &features, &TensorInfo::new(DType::F32, [count, 5]), None)?;
        let data = vec![(Slot::Input, input), (Slot::Boxes, bytemuck::cast_slice(&rows))];
        Ok(self.execute(Call { job, data }, wait).await?.values)
    }
}
