//! The shape of a launch, and where a thread is in it.

/// An argument's length along each axis, the outermost first. Axes that it lacks have length 1.
pub type Size = [usize; 4];

#[inline]
pub fn size_of_axes<const N: usize>(lengths: [usize; N]) -> Size {
    let mut size = [1; 4];
    size[4 - N..].copy_from_slice(&lengths);
    size
}

/// What one argument asks of the grid. Each array ends with rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    Nothing,
    /// The kernel strides, so any grid will do.
    Any,
    Threads(usize),
    Threads2([usize; 2]),
    Threads3([usize; 3]),
    Blocks(usize),
    Blocks2([usize; 2]),
    /// A block's warps count as one row.
    Warps2([usize; 2]),
    /// Planes, rows and columns of tiles, whose blocks are all in one row of the grid.
    Fragments([usize; 3]),
    /// The argument is not valid for the parameter. The text says what it must be.
    Invalid(&'static str),
}

/// What a kernel's parameters say about all of its launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Rows and columns.
    pub block: Option<[usize; 2]>,
    /// The grid's number of axes.
    pub rank: usize,
    /// Whether some parameter hands out its elements or indices to the threads.
    pub has_output: bool,
    pub needs_whole_warps: bool,
}

impl Shape {
    pub const ANY: Self =
        Self { block: None, rank: 1, has_output: false, needs_whole_warps: false };

    pub const fn output(rank: usize) -> Self {
        Self { rank, has_output: true, ..Self::ANY }
    }

    pub const fn and(self, other: Self) -> Self {
        assert!(self.block.is_none() || other.block.is_none(), "a kernel has at most one `Block`");
        let both = Self {
            block: if self.block.is_some() { self.block } else { other.block },
            rank: if self.rank > other.rank { self.rank } else { other.rank },
            has_output: self.has_output || other.has_output,
            needs_whole_warps: self.needs_whole_warps || other.needs_whole_warps,
        };
        let [rows, cols] = both.block();
        assert!(
            !both.needs_whole_warps || (rows * cols).is_multiple_of(32),
            "an output that belongs to warps needs a block of a multiple of 32 threads"
        );
        both
    }

    pub const fn block(self) -> [usize; 2] {
        match self.block {
            Some(declared) => declared,
            None if self.rank > 1 => [8, 32],
            None => [1, 256],
        }
    }
}

/// Where a thread is. Each pair is rows, then columns.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub local: [usize; 2],
    pub threads: [usize; 2],
    /// Within its plane of the grid.
    pub block: [usize; 2],
    pub blocks: [usize; 2],
    pub plane: usize,
    pub planes: usize,
    /// Whether `Parameter::is_inside` is known to hold for all parameters. Only the CPU device knows.
    pub is_inside: bool,
}

// The hardware's limits keep all of these far below 2^64.
impl Thread {
    #[inline(always)]
    pub fn in_block(self) -> usize {
        self.local[0] * self.threads[1] + self.local[1]
    }

    #[inline(always)]
    pub fn block_size(self) -> usize {
        self.threads[0] * self.threads[1]
    }

    /// The same thread, in a grid whose planes lie one below the other.
    #[inline(always)]
    pub fn flattened(self) -> Self {
        let ([row, col], [rows, cols]) = (self.block, self.blocks);
        let (block, blocks) = ([self.plane * rows + row, col], [self.planes * rows, cols]);
        Self { block, blocks, plane: 0, planes: 1, ..self }
    }

    #[inline(always)]
    pub fn block_index(self) -> usize {
        let Self { block, blocks, .. } = self.flattened();
        block[0] * blocks[1] + block[1]
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.block_index() * self.block_size() + self.in_block()
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.planes * self.blocks[0] * self.blocks[1] * self.block_size()
    }

    /// Its row and column within its plane.
    #[inline(always)]
    pub fn global(self) -> [usize; 2] {
        let ([y, x], [height, width]) = (self.local, self.threads);
        [self.block[0] * height + y, self.block[1] * width + x]
    }
}
