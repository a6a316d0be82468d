import { render } from 'preact';
import { App } from './app.tsx';
import './page.css';

render(<App />, document.body.appendChild(document.createElement('div')));
