//! How many threads a launch has, and which of them share a row.

use super::Argument;

pub(super) const WARP: usize = 32;
const USUAL_THREADS: usize = 256;
/// `MAX_THREADS` in `walk.cuh`.
pub(super) const MAX_THREADS: usize = 512;
/// A team grows until each lane has at most this many stops: `HELD` in `rows.cuh`.
pub(super) const STOPS_PER_LANE: usize = 4;
/// This many threads fill a large GPU twice over.
const PLENTY_OF_THREADS: usize = 1 << 19;
/// A team shrinks until each lane has at most this many stops, which keeps the last blocks of a launch short.
const MOST_STOPS_PER_LANE: usize = 32;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The blocks that there is work for. Kernels loop when fewer are launched.
    pub blocks: usize,
    /// Copies of those blocks along the y axis.
    pub splits: usize,
    /// Threads in a block.
    pub threads: usize,
}

impl Grid {
    /// The limit of the y axis.
    pub const MAX_SPLITS: usize = 65_535;

    /// One thread for each of `count` tasks.
    pub fn flat(count: usize) -> Self {
        Team::new(count, 1, false).grid(count)
    }

    /// The sizes for the driver, with at most `limit` blocks along x. `None` if there is no work,
    /// since an empty launch is an error.
    pub fn sizes(self, limit: usize) -> Option<[u32; 3]> {
        let blocks = self.blocks.min(limit).min(i32::MAX as usize);
        (blocks > 0).then_some([blocks, self.splits, self.threads].map(|size| size as u32))
    }
}

/// The threads that share one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// How many they are.
    pub lanes: usize,
    /// The distance between them in their block.
    pub(super) spacing: usize,
}

impl Team {
    /// For `tasks` tasks of `stops` stops each. Teams are `interleaved` if neighbouring tasks, rather
    /// than neighbouring stops, are neighbours in memory.
    pub fn new(tasks: usize, stops: usize, interleaved: bool) -> Self {
        let spacing = if interleaved { tasks.min(WARP).next_power_of_two() } else { 1 };
        Self { lanes: stops.div_ceil(STOPS_PER_LANE).min(MAX_THREADS / spacing).next_power_of_two(), spacing }
    }

    /// For a kernel that keeps nothing of a row. Where there are plenty of tasks, it gives each fewer lanes, down to
    /// a warp, since combining the lanes' results takes as long as several stops do.
    #[must_use]
    pub fn thinned(self, tasks: usize, stops: usize) -> Self {
        let fewest = [
            WARP / self.spacing,
            stops.div_ceil(MOST_STOPS_PER_LANE),
            PLENTY_OF_THREADS.div_ceil(tasks.max(1)),
        ];
        Self { lanes: fewest.into_iter().fold(1, usize::max).min(self.lanes).next_power_of_two(), ..self }
    }

    /// A team that is a whole block, for a task of `stops` stops.
    pub fn whole_block(stops: usize) -> Self {
        Self::new(1, stops.max(WARP * STOPS_PER_LANE), false)
    }

    /// A launch with one such team for each of `tasks`.
    pub fn grid(self, tasks: usize) -> Grid {
        let wanted = tasks.min(USUAL_THREADS).next_power_of_two() * self.lanes;
        let threads = wanted.clamp(WARP, USUAL_THREADS).max(self.lanes * self.spacing);
        Grid { blocks: tasks.div_ceil(threads / self.lanes), splits: 1, threads }
    }
}

impl Argument for Team {
    fn pack(&self, words: &mut Vec<u64>) {
        words.extend([self.spacing, self.spacing * self.lanes].map(|size| u64::from(size.ilog2())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_work_makes_no_launch() {
        assert_eq!(Grid::flat(0).sizes(usize::MAX), None);
    }

    #[test]
    fn huge_launches_stay_within_the_limits() {
        assert_eq!(Grid::flat((1 << 32) + 1).sizes(usize::MAX), Some([(1 << 24) + 1, 1, 256]));
        assert_eq!(Grid::flat(1 << 50).sizes(usize::MAX), Some([i32::MAX as u32, 1, 256]));
        assert_eq!(Grid::flat(1 << 50).sizes(1000), Some([1000, 1, 256]));
    }

    #[test]
    fn only_plenty_of_tasks_thin_a_team() {
        let lanes = |tasks, stops| Team::new(tasks, stops, false).thinned(tasks, stops).lanes;
        assert_eq!([lanes(100, 1024), lanes(4096, 1024), lanes(1 << 20, 1024)], [256, 128, 32]);
        assert_eq!([lanes(1 << 20, 8), lanes(1 << 20, 4096)], [2, 128]);
    }

    #[test]
    fn blocks_are_whole_warps_of_whole_teams() {
        let sizes = [1, 2, 3, 31, 33, 257, 5000, 1 << 33];
        for (tasks, stops) in sizes.into_iter().flat_map(|tasks| sizes.map(|stops| (tasks, stops))) {
            for team in [false, true].map(|interleaved| Team::new(tasks, stops, interleaved)) {
                let Grid { blocks, threads, .. } = team.grid(tasks);
                assert!((WARP..=MAX_THREADS).contains(&threads) && threads.is_power_of_two());
                assert!(team.lanes * team.spacing <= threads && blocks * (threads / team.lanes) >= tasks);
            }
        }
    }
}
