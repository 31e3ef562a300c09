//! Laid-out pages to the bytes of a PDF, by krilla, which embeds only the glyphs that are used.

use std::collections::HashMap;
use std::sync::Arc;

use cosmic_text::fontdb::{ID, Weight};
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

use super::Pictures;
use super::pages::{Heading, LaidOut};
use super::strip::{Ink, Mark};
use super::template::Colour;
use super::text::Setter;

/// Others could start a program or open a file on the reader's machine.
const LINK_SCHEMES: [&str; 4] = ["http", "https", "mailto", "tel"];
const SLANT: f32 = -0.2;

struct FontFile(Arc<cosmic_text::Font>);

impl AsRef<[u8]> for FontFile {
    fn as_ref(&self) -> &[u8] {
        self.0.data()
    }
}

struct Painter<'a> {
    setter: &'a mut Setter,
    fonts: HashMap<(ID, Weight), Option<Font>>,
    images: HashMap<&'a str, Image>,
}

fn fill([red, green, blue]: Colour) -> Option<Fill> {
    Some(Fill { paint: rgb::Color::new(red, green, blue).into(), ..Fill::default() })
}

impl Painter<'_> {
    fn font(&mut self, (id, weight): (ID, Weight)) -> Option<Font> {
        let fonts = &mut self.setter.fonts;
        let load = || {
            let file: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(FontFile(fonts.get_font(id, weight)?));
            Font::new_variable(file.into(), fonts.db().face(id)?.index, &[(Tag::new(b"wght"), weight.0.into())])
        };
        self.fonts.entry((id, weight)).or_insert_with(load).clone()
    }

    /// `None` if there is nothing to draw.
    fn draw(&mut self, mark: &Mark, surface: &mut Surface) -> Option<()> {
        let (x, y) = (mark.x + self.setter.design.margin, mark.y + self.setter.design.margin);
        match &mark.ink {
            Ink::Text(run) => {
                let font = self.font(run.font)?;
                surface.set_fill(fill(run.colour));
                surface.push_transform(&Transform::from_row(
                    1.0,
                    0.0,
                    if run.is_slanted { SLANT } else { 0.0 },
                    1.0,
                    x,
                    y,
                ));
                surface.draw_glyphs(Point::from_xy(0.0, 0.0), &run.glyphs, font, &run.text, run.size, false);
                surface.pop();
            }
            Ink::Fill(colour) => {
                let mut path = PathBuilder::new();
                path.push_rect(Rect::from_xywh(x, y, mark.width, mark.height)?);
                surface.set_fill(fill(*colour));
                surface.draw_path(&path.finish()?);
            }
            Ink::Picture(link) => {
                let (image, size) = (self.images.get(&**link)?.clone(), Size::from_wh(mark.width, mark.height)?);
                surface.push_transform(&Transform::from_translate(x, y));
                surface.draw_image(image, size);
                surface.pop();
            }
            Ink::Link(_) | Ink::Anchor(_) => {}
        }
        Some(())
    }
}

/// The bookmarks of headings, each with the deeper ones that follow it inside.
fn bookmarks(mut headings: &[(&Heading, XyzDestination)]) -> Vec<OutlineNode> {
    let mut nodes = Vec::new();
    while let [(heading, place), rest @ ..] = headings {
        let (inner, later) = rest.split_at(rest.iter().take_while(|(next, _)| next.level > heading.level).count());
        let mut node = OutlineNode::new(heading.text.clone(), place.clone());
        bookmarks(inner).into_iter().for_each(|child| node.push_child(child));
        nodes.push(node);
        headings = later;
    }
    nodes
}

pub(super) fn paint(setter: &mut Setter, laid_out: &LaidOut, pictures: &Pictures) -> Result<Vec<u8>> {
    let (design, mut document, mut images) = (setter.design, krilla::Document::new(), HashMap::new());
    for (link, picture) in pictures {
        let read = if picture.bytes.starts_with(b"\x89PNG") { Image::from_png } else { Image::from_jpeg };
        let image = read(picture.bytes.clone().into(), true).map_err(|cause| error!(Failed, "{link:.80}: {cause}"))?;
        images.insert(&**link, image);
    }
    let places = laid_out.pages.iter().enumerate().flat_map(|(at, page)| {
        let anchors = page.marks.iter().filter(|mark| matches!(mark.ink, Ink::Anchor(_)));
        anchors.map(move |mark| XyzDestination::new(at, Point::from_xy(0.0, mark.y + design.margin - 10.0)))
    });
    let headings: Vec<_> = laid_out.headings.iter().zip(places).collect();
    let anchors: HashMap<_, _> = headings.iter().rev().map(|(heading, place)| (&*heading.anchor, place)).collect();
    let annotation = |mark: &Mark| {
        let Ink::Link(link) = &mark.ink else { return None };
        let outside = url::Url::parse(link).ok().filter(|url| LINK_SCHEMES.contains(&url.scheme()));
        let target = match outside {
            Some(url) => Target::Action(LinkAction::new(url.into()).into()),
            None => Target::Destination((*anchors.get(&**link)?).clone().into()),
        };
        let area = Rect::from_xywh(mark.x + design.margin, mark.y + design.margin, mark.width, mark.height)?;
        Some(LinkAnnotation::new(area, target))
    };
    let mut painter = Painter { setter, fonts: HashMap::new(), images };
    for strip in &laid_out.pages {
        let mut page = document.start_page_with(PageSettings::from_wh(design.width, design.height).unwrap_or_default());
        let mut surface = page.surface();
        strip.marks.iter().for_each(|mark| _ = painter.draw(mark, &mut surface));
        surface.finish();
        strip.marks.iter().filter_map(annotation).for_each(|link| page.add_annotation(link.into()));
    }
    let mut outline = Outline::new();
    bookmarks(&headings).into_iter().for_each(|node| outline.push_child(node));
    document.set_outline(outline);
    document.set_metadata(laid_out.title.iter().cloned().fold(Metadata::new(), Metadata::title));
    document.finish().map_err(|cause| error!(Failed, "the PDF cannot be written: {:.200}", format!("{cause:?}")))
}
