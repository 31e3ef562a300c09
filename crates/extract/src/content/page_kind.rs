//! Telling an article from a discussion, a reference page or an index.

use super::MIN_CONTENT_LETTERS;
use super::clutter::has_word;
use super::sizes::Sizes;
use crate::dom::{Node, attribute, classes, tag_name};

/// How many of a page's first nodes are searched for the name of the software that made it.
const GENERATOR_SEARCH_NODES: usize = 400;
/// A post has more letters than this.
const TRIVIAL_POST_LETTERS: usize = 30;
/// A page is a reference if more than one letter in this many is code.
const LETTERS_PER_CODE_LETTER: usize = 12;

/// All that says something about the kind of a page.
pub(super) struct PageEvidence<'a> {
    pub html: &'a str,
    pub document: Node<'a>,
    /// How much text the extractor chose.
    pub chosen_letters: usize,
    /// The `main` element, or else the body.
    pub region: Node<'a>,
    pub sizes: &'a Sizes<'a>,
    /// The extractor's name for the kind.
    pub page_type: &'a str,
}

impl PageEvidence<'_> {
    /// Whether the page has one run of prose that is worth cutting out.
    pub fn is_article(&self) -> bool {
        self.is_declared_story() || (!self.is_discussion() && !self.is_reference() && !self.is_index())
    }

    /// A publisher's own word counts for more than a guess. A short story, or one with many comments, misleads those.
    fn is_declared_story(&self) -> bool {
        let has_story_type = ["NewsArticle", "BlogPosting"].iter().any(|name| self.html.contains(name));
        has_story_type && self.declares_article() && !self.declares_discussion() && !self.has_much_code()
    }

    fn has_much_code(&self) -> bool {
        let size = self.sizes.of(self.region);
        size.code * LETTERS_PER_CODE_LETTER > size.all
    }

    fn is_discussion(&self) -> bool {
        if self.declares_discussion() {
            return true;
        }
        let is_called_forum = self.page_type == "forum";
        // Teasers and comments look like posts, so a page that calls itself an article needs both signs.
        if self.declares_article() {
            return is_called_forum && self.has_repeated_posts();
        }
        is_called_forum || self.has_repeated_posts() || self.is_mostly_comments()
    }

    fn is_reference(&self) -> bool {
        self.page_type == "documentation" || self.has_much_code()
    }

    fn is_index(&self) -> bool {
        if self.chosen_letters < MIN_CONTENT_LETTERS * 2 {
            return true;
        }
        if self.declares_article() {
            return false;
        }

        let size = self.sizes.of(self.region);
        let is_under_a_fifth_prose = size.prose * 5 < size.all;
        let is_mostly_links = size.linked * 2 > size.all;
        size.prose < MIN_CONTENT_LETTERS * 2 || (is_under_a_fifth_prose && is_mostly_links)
    }

    /// As in `<meta property="og:type" content="article">`.
    fn declares_article(&self) -> bool {
        self.html.contains("\"article\"")
    }

    /// By a type from schema.org, or by the name of forum software.
    fn declares_discussion(&self) -> bool {
        self.html.contains("DiscussionForumPosting")
            || self.html.contains("QAPage")
            || self.document.descendants().take(GENERATOR_SEARCH_NODES).any(names_forum_software)
    }

    /// Whether most of the text is in sibling blocks that are marked alike as posts.
    fn has_repeated_posts(&self) -> bool {
        let total = self.sizes.of(self.region).all;
        self.region.descendants().any(|node| self.is_thread(node, total))
    }

    /// Whether the children of `parent` are posts that hold most of `total`, with no single one far ahead.
    fn is_thread(&self, parent: Node, total: usize) -> bool {
        let has_two_thirds = |letters: usize| letters * 3 > total * 2;
        if !has_two_thirds(self.sizes.of(parent).all) {
            return false;
        }

        let mut post_count = 0;
        let mut unlinked_letters = 0;
        let mut largest_post = 0;
        for child in parent.children() {
            let size = self.sizes.of(child);
            if is_marked_as_post(child) && size.all > TRIVIAL_POST_LETTERS {
                post_count += 1;
                unlinked_letters += size.all - size.linked;
                largest_post = largest_post.max(size.all);
            }
        }

        let one_post_dominates = largest_post * 3 >= unlinked_letters * 2;
        post_count >= 2 && has_two_thirds(unlinked_letters) && !one_post_dominates
    }

    /// Whether over three fifths of the text is in comments, and none of the rest is marked as an article.
    fn is_mostly_comments(&self) -> bool {
        let mut comment_letters = 0;
        let mut to_visit = vec![self.region];
        while let Some(node) = to_visit.pop() {
            if node != self.region && has_word(node, "comment comments") {
                comment_letters += self.sizes.of(node).all;
            } else if tag_name(node) == "article" {
                return false;
            } else {
                to_visit.extend(node.children().filter(|child| self.sizes.of(*child).all > 0));
            }
        }
        comment_letters * 5 > self.sizes.of(self.region).all * 3
    }
}

fn names_forum_software(node: Node) -> bool {
    tag_name(node) == "meta" && attribute(node, "content").is_some_and(|content| content.starts_with("Discourse"))
}

fn is_marked_as_post(node: Node) -> bool {
    classes(node).split([' ', '-', '_']).any(|word| matches!(word, "post" | "message" | "answer" | "reply"))
}
