<!doctype html>
<html <?php language_attributes(); ?>>
<head><meta charset="utf-8"><?php wp_head(); ?></head>
<body>
<div id="header"><a href="<?= home_url('/') ?>"><?php bloginfo('name'); ?></a><?php wp_page_menu('depth=1'); ?></div>
<div id="content">
<?php
while (have_posts()) {
    the_post();
    if (is_singular()) {
        the_title('<h1>', '</h1>'); the_content(); the_category(', '); the_tags(); the_post_navigation();
        if (is_single()) @comments_template();
    } else {
        the_title('<h2><a href="' . get_permalink() . '">', '</a></h2>'); the_excerpt();
    }
}
the_posts_pagination();
?>
</div>
<div id="sidebar"><?php foreach (['Recent_Posts', 'Categories', 'Archives', 'Meta'] as $name) the_widget("WP_Widget_$name"); ?></div>
<?php wp_footer(); ?>
</body>
</html>
