//! Merges the windows that found one face, by the rules of OpenCV's `groupRectangles`.

/// Edges may differ by this share of a side.
const TOLERANCE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rectangle {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rectangle {
    /// Left, top, right and bottom.
    fn edges(self) -> [i32; 4] {
        [self.x, self.y, self.x + self.width, self.y + self.height]
    }

    /// How far the edges of a similar rectangle may be from this one's.
    fn slack(self, other: Self) -> i32 {
        let sides = self.width.min(other.width) + self.height.min(other.height);
        (TOLERANCE * f64::from(sides) * 0.5) as i32
    }

    fn is_similar(self, other: Self) -> bool {
        let slack = self.slack(other);
        self.edges().into_iter().zip(other.edges()).all(|(a, b)| (a - b).abs() <= slack)
    }

    fn is_roughly_inside(self, other: Self) -> bool {
        let ([a, b], sides) = ([self, other].map(Self::edges), [other.width, other.height]);
        (0..2).all(|axis| {
            let slack = (TOLERANCE * f64::from(sides[axis])).round_ties_even() as i32;
            a[axis] >= b[axis] - slack && a[axis + 2] <= b[axis + 2] + slack
        })
    }
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// The mean of each connected set of more than `neighbors` similar windows. With 0, all windows.
pub fn group(mut windows: Vec<Rectangle>, neighbors: u32) -> Vec<Rectangle> {
    windows.sort_unstable();
    if neighbors == 0 {
        return windows;
    }
    let mut parents: Vec<_> = (0..windows.len()).collect();
    for (i, &window) in windows.iter().enumerate() {
        let reach = window.x + window.slack(window);
        for j in (i + 1..windows.len()).take_while(|&j| windows[j].x <= reach) {
            if window.is_similar(windows[j]) {
                let (ours, theirs) = (root(&mut parents, i), root(&mut parents, j));
                parents[theirs] = ours;
            }
        }
    }
    let mut sums = vec![(0, [0i64; 4]); windows.len()];
    for (i, it) in windows.iter().enumerate() {
        let (count, sum) = &mut sums[root(&mut parents, i)];
        *count += 1;
        sum.iter_mut()
            .zip([it.x, it.y, it.width, it.height])
            .for_each(|(sum, it)| *sum += i64::from(it));
    }
    let mean = |(count, sum): (u32, [i64; 4])| {
        let [x, y, width, height] =
            sum.map(|it| (it as f32 * (count as f32).recip()).round_ties_even() as i32);
        (Rectangle { x, y, width, height }, count)
    };
    let mut groups: Vec<_> =
        sums.into_iter().filter(|(count, _)| *count > neighbors).map(mean).collect();
    groups.sort_unstable();
    let is_hidden = |i: usize| {
        let (face, count) = groups[i];
        let mut stronger = groups
            .iter()
            .enumerate()
            .filter(|&(j, it)| j != i && (it.1 > count.max(3) || count < 3));
        stronger.any(|(_, &(other, _))| face.is_roughly_inside(other))
    };
    (0..groups.len()).filter(|&i| !is_hidden(i)).map(|i| groups[i].0).collect()
}
