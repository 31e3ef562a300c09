//! Laid-out pages to the bytes of a PDF, by krilla, which embeds only the glyphs that are used.

use std::collections::HashMap;
use std::sync::Arc;

use cosmic_text::FontSystem;
use krilla::Document;
use krilla::action::LinkAction;
use krilla::annotation::{LinkAnnotation, Target};
use krilla::color::rgb;
use krilla::destination::XyzDestination;
use krilla::geom::{PathBuilder, Point, Rect, Size, Transform};
use krilla::image::Image;
use krilla::metadata::Metadata;
use krilla::outline::{Outline, OutlineNode};
use krilla::page::PageSettings;
use krilla::paint::Fill;
use krilla::surface::Surface;
use krilla::text::{Font, Tag};
use toolrack_api::{Result, error};
use url::Url;

use super::Pictures;
use super::design::{Colour, Design};
use super::pages::{Heading, Layout};
use super::strip::{Area, Content, Element, FontKey, GlyphRun, Strip};
use super::text::Typesetter;

/// Others could start a program or open a file on the reader's machine.
const LINK_SCHEMES: [&str; 4] = ["http", "https", "mailto", "tel"];
/// The skew that imitates an italic.
const SLANT: f32 = -0.2;
/// A link to a heading shows this much above it.
const SPACE_ABOVE_TARGET: f32 = 10.0;

pub(super) fn paint(typesetter: &mut Typesetter, layout: &Layout, pictures: &Pictures) -> Result<Vec<u8>> {
    let design = typesetter.design;
    let bookmarks = bookmarks(layout, design.margin);
    let mut painter = Painter {
        design,
        font_system: &mut typesetter.fonts,
        fonts: HashMap::new(),
        images: load_images(pictures)?,
        anchors: anchors(&bookmarks),
    };

    let mut document = Document::new();
    for page in &layout.pages {
        painter.add_page(&mut document, page);
    }

    let mut outline = Outline::new();
    for node in outline_nodes(&bookmarks) {
        outline.push_child(node);
    }
    document.set_outline(outline);

    let mut metadata = Metadata::new();
    if let Some(title) = &layout.title {
        metadata = metadata.title(title.clone());
    }
    document.set_metadata(metadata);

    document.finish().map_err(|cause| error!(Failed, "the PDF cannot be written: {:.200}", format!("{cause:?}")))
}

fn load_images(pictures: &Pictures) -> Result<HashMap<&str, Image>> {
    let mut images = HashMap::new();
    for (link, picture) in pictures {
        let data = picture.bytes.clone().into();
        let interpolate = true;
        let image = if picture.bytes.starts_with(b"\x89PNG") {
            Image::from_png(data, interpolate)
        } else {
            Image::from_jpeg(data, interpolate)
        };
        let image = image.map_err(|cause| error!(Failed, "{link:.80}: {cause}"))?;
        images.insert(link.as_str(), image);
    }
    Ok(images)
}

/// A heading, and where it is.
struct Bookmark<'a> {
    heading: &'a Heading,
    destination: XyzDestination,
}

fn bookmarks(layout: &Layout, margin: f32) -> Vec<Bookmark<'_>> {
    let mut bookmarks = Vec::new();
    for (page_index, page) in layout.pages.iter().enumerate() {
        for element in &page.elements {
            if let Content::Anchor(index) = element.content
                && let Some(heading) = layout.headings.get(index)
            {
                let point = Point::from_xy(0.0, element.area.y + margin - SPACE_ABOVE_TARGET);
                bookmarks.push(Bookmark { heading, destination: XyzDestination::new(page_index, point) });
            }
        }
    }
    bookmarks
}

/// Where each anchor leads. Of headings with the same one, that is to the first.
fn anchors<'a>(bookmarks: &'a [Bookmark]) -> HashMap<&'a str, &'a XyzDestination> {
    let mut anchors = HashMap::new();
    for bookmark in bookmarks {
        anchors.entry(bookmark.heading.anchor.as_str()).or_insert(&bookmark.destination);
    }
    anchors
}

/// The bookmarks as a tree, in which each holds the deeper ones that follow it.
fn outline_nodes(mut bookmarks: &[Bookmark]) -> Vec<OutlineNode> {
    let mut nodes = Vec::new();
    while let Some((bookmark, rest)) = bookmarks.split_first() {
        let deeper_count = rest.iter().take_while(|next| next.heading.level > bookmark.heading.level).count();
        let (deeper, later) = rest.split_at(deeper_count);

        let mut node = OutlineNode::new(bookmark.heading.text.clone(), bookmark.destination.clone());
        for child in outline_nodes(deeper) {
            node.push_child(child);
        }
        nodes.push(node);
        bookmarks = later;
    }
    nodes
}

/// What cannot be drawn, such as an empty rectangle or text in a font that does not load, is passed over.
struct Painter<'a> {
    design: Design,
    font_system: &'a mut FontSystem,
    /// Those that have been asked for. `None` for one that does not load.
    fonts: HashMap<FontKey, Option<Font>>,
    /// By their links in the Markdown.
    images: HashMap<&'a str, Image>,
    anchors: HashMap<&'a str, &'a XyzDestination>,
}

impl Painter<'_> {
    fn add_page(&mut self, document: &mut Document, strip: &Strip) {
        let settings = PageSettings::from_wh(self.design.page_width, self.design.page_height).unwrap_or_default();
        let mut page = document.start_page_with(settings);

        let mut surface = page.surface();
        for element in &strip.elements {
            self.draw(&mut surface, element);
        }
        surface.finish();

        for element in &strip.elements {
            if let Content::Link(link) = &element.content
                && let Some(target) = self.link_target(link)
                && let Some(rect) = to_rect(self.area_on_page(element))
            {
                page.add_annotation(LinkAnnotation::new(rect, target).into());
            }
        }
    }

    fn area_on_page(&self, element: &Element) -> Area {
        element.area.moved_by(self.design.margin, self.design.margin)
    }

    fn draw(&mut self, surface: &mut Surface, element: &Element) {
        let area = self.area_on_page(element);
        match &element.content {
            Content::Text(run) => self.draw_text(surface, run, area),
            Content::Fill(colour) => draw_fill(surface, *colour, area),
            Content::Picture(link) => self.draw_picture(surface, link, area),
            Content::Link(_) | Content::Anchor(_) => {}
        }
    }

    fn draw_text(&mut self, surface: &mut Surface, run: &GlyphRun, area: Area) {
        let font = self.fonts.entry(run.font).or_insert_with(|| load_font(self.font_system, run.font));
        let Some(font) = font.clone() else { return };
        let skew = if run.is_slanted { SLANT } else { 0.0 };

        surface.set_fill(Some(solid(run.colour)));
        surface.push_transform(&Transform::from_row(1.0, 0.0, skew, 1.0, area.x, area.y));
        surface.draw_glyphs(Point::from_xy(0.0, 0.0), &run.glyphs, font, &run.text, run.font_size, false);
        surface.pop();
    }

    fn draw_picture(&self, surface: &mut Surface, link: &str, area: Area) {
        let Some(image) = self.images.get(link) else { return };
        let Some(size) = Size::from_wh(area.width, area.height) else { return };

        surface.push_transform(&Transform::from_translate(area.x, area.y));
        surface.draw_image(image.clone(), size);
        surface.pop();
    }

    /// `None` if it is neither a safe address nor the anchor of a heading.
    fn link_target(&self, link: &str) -> Option<Target> {
        if let Ok(url) = Url::parse(link)
            && LINK_SCHEMES.contains(&url.scheme())
        {
            return Some(Target::Action(LinkAction::new(url.into()).into()));
        }
        let destination = *self.anchors.get(link)?;
        Some(Target::Destination(destination.clone().into()))
    }
}

fn draw_fill(surface: &mut Surface, colour: Colour, area: Area) {
    let Some(rect) = to_rect(area) else { return };
    let mut path = PathBuilder::new();
    path.push_rect(rect);

    surface.set_fill(Some(solid(colour)));
    if let Some(path) = path.finish() {
        surface.draw_path(&path);
    }
}

fn to_rect(area: Area) -> Option<Rect> {
    Rect::from_xywh(area.x, area.y, area.width, area.height)
}

fn solid([red, green, blue]: Colour) -> Fill {
    Fill { paint: rgb::Color::new(red, green, blue).into(), ..Fill::default() }
}

/// Lets krilla read a font that cosmic-text has loaded, without a copy.
struct FontFile {
    font: Arc<cosmic_text::Font>,
}

impl AsRef<[u8]> for FontFile {
    fn as_ref(&self) -> &[u8] {
        self.font.data()
    }
}

fn load_font(font_system: &mut FontSystem, key: FontKey) -> Option<Font> {
    let font = font_system.get_font(key.id, key.weight)?;
    let file: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(FontFile { font });
    let face_index = font_system.db().face(key.id)?.index;
    let weight_axis = (Tag::new(b"wght"), key.weight.0.into());
    Font::new_variable(file.into(), face_index, &[weight_axis])
}
