//! Checks the operands of grid sampling, and brings them into the order that the kernels take.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{Dims, Result, Sampling};

impl Named<'_> {
    #[track_caller]
    pub fn grid_sample(
        self,
        grid: Named<'_>,
        [coordinate, along, points]: [Axes; 3],
        by: Sampling,
        out: &[AxisInfo],
    ) -> Raw {
        let (space, last, points) =
            (self.positions(along), grid.position(coordinate), grid.positions(points));
        if grid.raw.dims()[last] != space.len() {
            self.fail(format_args!(
                "axis `{}` has size {} in the grid {}, but must have one coordinate for each axis of {along}",
                grid.axes[last],
                grid.raw.dims()[last],
                grid.sizes()
            ));
        }
        let in_grid =
            |at: usize| grid.sizes().find(self.axes[at]).filter(|at| *at != last && !points.contains(at));
        let others = (0..self.axes.len()).filter(|at| !space.contains(at));
        let (batch, channels): (Dims, Dims) = others.partition(|&at| in_grid(at).is_some());
        self.meet(grid, channels.iter().chain(space.iter()).copied().collect());
        self.sizes().require_elements(self.op, space.iter().copied().collect());

        // The axes of the samples, before they are put in the result's order.
        let own = batch.iter().chain(channels.iter()).map(|&at| (self.axes[at], self.raw.dims()[at]));
        let found = Vec::from_iter(own.chain(points.iter().map(|&at| (grid.axes[at], grid.raw.dims()[at]))));
        let place =
            |axis: &AxisInfo| found.iter().position(|(own, _)| own == axis).expect("the types have found it");
        let (order, dims): (Dims, Dims) =
            (out.iter().map(place).collect(), found.iter().map(|&(_, len)| len).collect());
        let channels_last = channels.last().is_some_and(|&at| space.iter().all(|&other| other < at));

        let count = |x: &Raw, axes: &[usize]| {
            axes.iter().fold(1, |count: usize, &at| count.saturating_mul(x.dims()[at]))
        };
        let sample = || -> Result<Raw> {
            let mut sizes = Dims::from([count(self.raw, &batch), count(self.raw, &channels)]);
            sizes.extend(space.iter().map(|&at| self.raw.dims()[at]));
            let pictures = self.raw.permute(&[&*batch, &channels, &space].concat()).reshape(&sizes)?;
            let listed =
                batch.iter().filter_map(|&at| in_grid(at)).chain(points.iter().copied()).chain([last]);
            let sizes = [sizes[0], count(grid.raw, &points), space.len()];
            let grid = grid.raw.permute(&listed.collect::<Dims>()).reshape(&sizes)?;
            pictures
                .grid_sample(&grid, Sampling { channels_last, ..by })?
                .reshape(&dims)?
                .permute(&order)
                .contiguous()
        };
        self.check(sample())
    }
}
