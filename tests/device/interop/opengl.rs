//! OpenGL and kernels share buffers and textures, with no window and no copy.

use std::error::Error;
use std::ffi::c_void;

use cust::Gpu;
use glam::Vec2;
use glow::HasContext;
use kernels_gpu::add::add;
use kernels_gpu::image::{Mapping, warp};
use khronos_egl as egl;
use test_support::assert_refused;

type Egl = egl::DynamicInstance<egl::EGL1_5>;
type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const SIDE: usize = 32;
const SHADERS: [(u32, &str); 2] = [
    (
        glow::VERTEX_SHADER,
        "#version 330\nlayout(location = 0) in vec3 point; out float grey;
         void main() { gl_Position = vec4(point.xy, 0, 1); grey = point.z; }",
    ),
    (
        glow::FRAGMENT_SHADER,
        "#version 330\nin float grey; out vec4 colour; void main() { colour = vec4(grey); }",
    ),
];

/// Makes a context current on the first device, with a surface of `SIDE` by `SIDE` pixels.
fn open() -> Result<(Egl, egl::Display, egl::Context, glow::Context)> {
    type QueryDevices = unsafe extern "C" fn(i32, *mut *mut c_void, *mut i32) -> u32;
    const PLATFORM_DEVICE: u32 = 0x313f;
    // SAFETY: the functions have the signatures that EGL gives them.
    unsafe {
        let egl = Egl::load_required().map_err(|error| error.to_string())?;
        let query = egl.get_proc_address("eglQueryDevicesEXT").ok_or("EGL cannot list devices")?;
        let (mut device, mut count) = (std::ptr::null_mut(), 0);
        std::mem::transmute::<extern "system" fn(), QueryDevices>(query)(
            1,
            &mut device,
            &mut count,
        );
        let display = egl.get_platform_display(PLATFORM_DEVICE, device, &[egl::ATTRIB_NONE])?;
        egl.initialize(display)?;
        egl.bind_api(egl::OPENGL_API)?;
        let wanted = [
            egl::SURFACE_TYPE,
            egl::PBUFFER_BIT,
            egl::RENDERABLE_TYPE,
            egl::OPENGL_BIT,
            egl::RED_SIZE,
            8,
            egl::NONE,
        ];
        let config =
            egl.choose_first_config(display, &wanted)?.ok_or("EGL has no configuration")?;
        let size = [egl::WIDTH, SIDE as i32, egl::HEIGHT, SIDE as i32, egl::NONE];
        let surface = Some(egl.create_pbuffer_surface(display, config, &size)?);
        let context = egl.create_context(display, config, None, &[egl::NONE])?;
        egl.make_current(display, surface, surface, Some(context))?;
        let gl = glow::Context::from_loader_function(|name| {
            egl.get_proc_address(name).map_or(std::ptr::null(), |it| it as *const _)
        });
        Ok((egl, display, context, gl))
    }
}

fn with_context(
    test: impl FnOnce(&Gpu, (Egl, egl::Display, egl::Context, glow::Context)) -> Result,
) {
    let gpu = Gpu::open(crate::PTX).unwrap();
    if gpu.device().is_emulated() {
        // SAFETY: the emulator looks at neither.
        unsafe { assert_refused(gpu.register_gl_buffer(1), "no graphics") };
        return test_support::skip("OpenGL needs a GPU");
    }
    crate::with_graphics(|| match open() {
        Ok(opened) => test(&gpu, opened).unwrap(),
        Err(error) => test_support::skip(&format!("there is no headless OpenGL: {error}")),
    });
}

/// Returns a buffer of one point for each pixel, which is ready to be drawn.
///
/// # Safety
///
/// `gl` must be current.
unsafe fn prepare_points(gl: &glow::Context) -> Result<glow::Buffer> {
    // SAFETY: the caller's promise.
    unsafe {
        let program = gl.create_program()?;
        for (kind, source) in SHADERS {
            let shader = gl.create_shader(kind)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        assert!(gl.get_program_link_status(program), "{}", gl.get_program_info_log(program));
        gl.use_program(Some(program));
        gl.disable(glow::DITHER);
        gl.bind_vertex_array(Some(gl.create_vertex_array()?));
        let buffer = gl.create_buffer()?;
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_data_size(glow::ARRAY_BUFFER, (SIDE * SIDE * 12) as i32, glow::DYNAMIC_DRAW);
        gl.vertex_attrib_pointer_f32(0, 3, glow::FLOAT, false, 0, 0);
        gl.enable_vertex_attrib_array(0);
        Ok(buffer)
    }
}

#[test]
fn it_draws_the_points_that_a_kernel_has_written() {
    with_context(|gpu, (_egl, .., gl)| {
        // SAFETY: the context stays current, and draws only between the maps.
        let mut points = unsafe { gpu.register_gl_buffer(prepare_points(&gl)?.0.get())? };
        let centre = |index: usize| (2 * index + 1) as f32 / SIDE as f32 - 1.0;
        let places = (0..SIDE * SIDE).flat_map(|i| [centre(i % SIDE), centre(i / SIDE), 0.0]);
        let (places, mut random) =
            (gpu.upload(&Vec::from_iter(places))?, fastrand::Rng::with_seed(5));
        let (zeros, mut sums) = (gpu.zeros::<f32>(1 << 24)?, gpu.zeros(1 << 24)?);
        // Each side writes after other work, so that it would be too late if `map` did not order it.
        for frame in 0..3 {
            let picture = Vec::from_iter((0..SIDE * SIDE).map(|_| random.u8(..)));
            let greys = picture.iter().flat_map(|&grey| [0.0, 0.0, f32::from(grey) / 255.0]);
            let (greys, side) = (gpu.upload(&Vec::from_iter(greys))?, SIDE as i32);
            // SAFETY: the context is current, and the buffer has 12 bytes for each point.
            unsafe {
                gl.draw_arrays_instanced(glow::POINTS, 0, side * side, 20_000);
                gl.buffer_sub_data_u8_slice(glow::ARRAY_BUFFER, 0, &[0; SIDE * SIDE * 12]);
            }
            points.map(gpu, |points| {
                (0..100 * frame).try_for_each(|_| gpu.launch(add(&zeros, &zeros, &mut sums)))?;
                gpu.launch(add(&places, &greys, points))
            })?;

            let mut drawn = vec![0xa5; SIDE * SIDE];
            // SAFETY: the context is current, and `drawn` has a byte for each pixel.
            let error = unsafe {
                gl.draw_arrays(glow::POINTS, 0, side * side);
                let to = glow::PixelPackData::Slice(Some(&mut drawn));
                gl.read_pixels(0, 0, side, side, glow::RED, glow::UNSIGNED_BYTE, to);
                gl.get_error()
            };
            gpu.synchronize()?;
            assert_eq!((error, drawn), (glow::NO_ERROR, picture), "frame {frame}");
        }
        Ok(())
    });
}

#[test]
fn a_kernel_samples_a_texture_through_its_egl_image() {
    with_context(|gpu, (egl, display, context, gl)| {
        let (rows, cols, mut random) = (37, 52, fastrand::Rng::with_seed(6));
        // SAFETY: the context is current, the texture outlives the image, and `finish` orders the two sides.
        let mut image = unsafe {
            let texture = gl.create_texture()?;
            gl.bind_texture(glow::TEXTURE_2D, Some(texture));
            gl.tex_storage_2d(glow::TEXTURE_2D, 1, glow::R8, cols, rows);
            let (buffer, kind) = (
                egl::ClientBuffer::from_ptr(texture.0.get() as usize as _),
                egl::GL_TEXTURE_2D as _,
            );
            gl.finish();
            gpu.register_egl_image(
                egl.create_image(display, context, kind, buffer, &[egl::ATTRIB_NONE])?.as_ptr(),
            )?
        };
        assert_eq!((image.size(), image.pitch()), ([37, 52], None));
        assert_refused(image.take_buffer(0), "block-linear");
        assert_refused(image.take_image::<f32>(0, Default::default()), "not rows of `f32`");
        assert_refused(image.take_image::<u8>(1, Default::default()), "no plane 1");
        let (plane, mut output) =
            (image.take_image::<u8>(0, Default::default())?, gpu.zeros(37 * 52)?);
        assert_refused(image.take_image::<u8>(0, Default::default()), "has been taken");
        drop(image);

        for _frame in 0..3 {
            let pixels = Vec::from_iter((0..rows * cols).map(|_| random.u8(..)));
            let from = glow::PixelUnpackData::Slice(Some(&pixels));
            // SAFETY: the context is current, and no kernel is running.
            unsafe {
                gl.tex_sub_image_2d(
                    glow::TEXTURE_2D,
                    0,
                    0,
                    0,
                    cols,
                    rows,
                    glow::RED,
                    glow::UNSIGNED_BYTE,
                    from,
                );
                gl.finish();
            }
            let same = Mapping { origin: Vec2::ZERO, across: Vec2::X, down: Vec2::Y };
            gpu.launch(warp(&plane, same, [1, 1], output.rows_mut(52)))?;
            assert_eq!(
                Vec::from_iter(output.to_vec()?.iter().map(|it| (255.0 * it).round() as u8)),
                pixels
            );
        }
        Ok(())
    });
}
